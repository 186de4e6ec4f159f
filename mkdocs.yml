# The docs as a site. docs/site/hooks.py gathers the pages, which stay where the repository has them.
site_name: ros2-robot-learning
docs_dir: docs/site
site_dir: build/site
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site/hooks.py]
watch: [docs, README.md]
use_directory_urls: false
strict: true
validation:
  anchors: warn
  absolute_links: warn
  unrecognized_links: warn
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src/rl_core, src/rl_tasks]
          options:
            allow_inspection: false
            extensions: ["docs/site/field_comments.py"]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options: { warn_missing_types: false }
