"""Tables and drawings of graphs, as text, HTML and SVG. Every name is escaped where it is written."""
