"""Tables, figures and HTML pages, made from what the other stages stored."""
