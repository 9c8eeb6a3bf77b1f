site_name: stoker
site_description: From data on disk to training batches
# So that the site can be read from a folder, without a server.
use_directory_urls: false
exclude_docs: hooks/
hooks: [docs/hooks/repository_files.py]
watch: [python, README.md, CHANGELOG.md, examples]

theme:
  name: material
  font: false
  palette: {primary: deep orange}
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.follow]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: examples/

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            extensions: [docs/hooks/docstrings.py]
            # The extension checks arguments itself. A value such as `Any` needs no annotation to be described.
            docstring_options: {warn_unknown_params: false, returns_named_value: false, returns_multiple_items: false}
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Start:
      - Overview: index.md
      - "Tutorial: train a detector": tutorial.md
      - Glossary: glossary.md
  - Trainers:
      - Any trainer: trainers.md
      - Plain PyTorch: trainers/torch.md
      - Ultralytics YOLO: trainers/ultralytics.md
      - timm: trainers/timm.md
      - Lightning and Fabric: trainers/lightning.md
      - Accelerate: trainers/accelerate.md
      - Transformers, for DETR: trainers/detr.md
      - Transformers, for Whisper: trainers/whisper.md
  - Loaders:
      - The loader: loader.md
      - Classification: classification.md
      - Recipes for detectors: recipes.md
      - Your own transforms: compile.md
      - Speech: speech.md
      - Speech features: front-ends.md
      - CUDA: cuda.md
  - Data:
      - Data sources: sources.md
      - Detection data: detection.md
      - Annotation formats: formats.md
      - Speech corpora: corpora.md
      - Tables and archives: tables.md
      - Slow and remote storage: storage.md
      - Packs: packs.md
      - The command line: commands.md
  - Drop-in replacements:
      - imgaug:
          - Augmentation: augmentation.md
          - Labels: labels.md
          - Helpers: imgaug-helpers.md
          - The pool: pool.md
          - Differences: differences.md
          - How close each augmenter is: parity.md
      - Hugging Face datasets: datasets.md
      - EasyCV's sources: easycv.md
      - Jasper's DALI pipeline: jasper.md
      - NumPy's reductions: reduce.md
  - Reference:
      - Overview: reference/index.md
      - Scanning: reference/scanning.md
      - Loaders: reference/loaders.md
      - Recipes: reference/recipes.md
      - Compiling: reference/compile.md
      - Audio: reference/audio.md
      - Packs and stages: reference/packs.md
      - Arrow data sets: reference/datasets.md
      - Reductions: reference/reduce.md
      - Errors and settings: reference/errors.md
      - Augmenters: reference/augmenters.md
      - Which transforms are native: compile-table.md
      - Runtime, limits and formats: runtime.md
  - Project:
      - Performance: performance.md
      - Architecture: architecture.md
      - Programs: program.md
      - Contributing: contributing.md
      - Changelog: changelog.md
      - Licence: licence.md
      - Third-party notices: notices.md
