"""Describe a Typer application, and find what a later one has broken of it."""

import typer


def describe(app):
    return dict(_commands(typer.main.get_command(app), "slicefleet"))


def breaks(before, after):
    found = []
    for command, old in before.items():
        if command not in after:
            found.append(f"{command}: it is gone")
            continue
        new = after[command]
        for name, was in old.items():
            if name not in new:
                found.append(f"{command} {name}: it is gone")
            elif changed := _changed(was, new[name]):
                found.append(f"{command} {name}: {', '.join(changed)} changed")
        added = (name for name in new if name not in old)
        found += [
            f"{command} {name}: it is new and required"
            for name in added
            if "default" not in new[name]
        ]
    return found


def _changed(was, now):
    """What was required has no default in the pin, so it may gain one."""
    return [key for key, value in was.items() if key not in now or not _keeps(value, now[key])]


def _keeps(was, now):
    return set(was) <= set(now) if isinstance(was, list) and isinstance(now, list) else was == now


def _commands(command, path):
    options = [each for each in command.params if isinstance(each, typer.core.TyperOption)]
    arguments = [each for each in command.params if each not in options]
    described = {f"argument {at}": _parameter(each) for at, each in enumerate(arguments, 1)}
    for option in options:
        for spellings in (option.opts, option.secondary_opts):
            # Each spelling lists its fellows, so that a short form cannot pass to another flag.
            described |= {
                name: {"spellings": spellings, **_parameter(option)} for name in spellings
            }
    yield path, described
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")


def _parameter(parameter):
    if getattr(parameter, "is_flag", False):
        takes = "no value"
    else:
        takes = "many values" if parameter.multiple or parameter.nargs != 1 else "one value"
    default = parameter.default
    is_plain = default is None or isinstance(default, str | int | float)
    shown = default if is_plain else str(default)
    return {"takes": takes} | ({} if parameter.required else {"default": shown})
