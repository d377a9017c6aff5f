# `make docs` builds the site. Its navigation is the README's table of pages: see manual/hooks.py.
site_name: gluonjax
site_dir: out/site
strict: true
use_directory_urls: false # so that links work without a server
hooks: [manual/hooks.py]
theme:
  name: material
  font: false # fonts would come from the network
  features: [navigation.sections, content.code.copy]
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
