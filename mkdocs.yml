site_name: theorycheck
site_dir: build/manual
strict: true
use_directory_urls: false  # so that it opens from the disk
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
validation: { omitted_files: warn, unrecognized_links: warn, anchors: warn }

theme:
  name: material
  font: false  # no network
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }
  - pymdownx.arithmatex: { generic: true, inline_syntax: [dollar], block_syntax: [dollar], smart_dollar: false }
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }  # Experiment takes its parameters as keywords
            docstring_section_style: list
            heading_level: 3
            members: false
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            merge_init_into_class: true

nav:
  - Home: index.md
  - tutorial.md
  - Check a theorem: [theorems.md, falsify.md, testing.md, judging.md]
  - Check a fit: [audit.md, numpyro.md, inference.md, optimizer.md]
  - The Bayesian theory: [claims.md, experiments.md, models.md, inverse-problems.md, extending.md]
  - Run and publish: [runs.md, papers.md]
  - Reference: [reference.md, benchmarks.md, architecture.md, CHANGELOG.md]
  - Results: [Report: report.md, appendix.md]
