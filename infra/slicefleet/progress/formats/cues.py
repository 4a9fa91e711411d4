"""The words by which the lines that matter are found, before any is parsed."""

# Every line that a parser wants holds one of these. Searching a large block for each in turn is
# several times faster than one regular expression, or than looking at every line.
MAXTEXT_CUES = (
    "completed step",
    "deactivation step",
    "Config param steps",
    "Num_devices",
    "estoring ",
    "Elastic attempt",
    "EXIT_CODE=",
    "slicefleet start: ",
    "XPK Start: ",
)
CUES = (
    *MAXTEXT_CUES,
    "[batch=",
    "[sample=",
    "[token=",
    "[second=",
    "[iteration=",
    "Train ",
    "max_duration",
    "composer_version",
    "num_gpus_per_node",
    "num_nodes",
    "remaining_estimate_unit",
)


def has_cue(text: str) -> bool:
    return any(cue in text for cue in CUES)


def has_maxtext_step(text: str) -> bool:
    return "TFLOP/s" in text and "completed step" in text


def before_first_step(text: str) -> str:
    return text.partition("completed step")[0].partition("[batch=")[0]
