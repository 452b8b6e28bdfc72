"""One table, from its runs to Markdown, LaTeX and CSV."""
