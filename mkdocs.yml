site_name: slicefleet
site_description: A large Cloud TPU training cluster on GKE, as typed Pulumi components

theme:
  name: readthedocs
  # It would be fetched from another site as each page loads.
  highlightjs: false

markdown_extensions:
  # For a code block inside a list.
  - pymdownx.superfences

# `make lint` builds with --strict, where each of these warnings is an error.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Getting started:
      - tutorial.md
      - concepts.md
      - sandbox.md
      - deploying.md
      - adopting.md
  - Running a fleet:
      - stack-files.md
      - changing.md
      - recipes.md
      - failures.md
      - status.md
      - teams.md
      - project.md
      - file-systems.md
      - monitoring.md
      - company.md
  - Training:
      - jobs.md
      - restarts.md
      - progress.md
      - pathways.md
  - From Python:
      - library.md
      - api.md
  - Reference:
      - stack-reference.md
      - command-reference.md
      - api-reference.md
      - compatibility.md
  - For maintainers:
      - architecture.md
      - testing.md
      - benchmarks.md
