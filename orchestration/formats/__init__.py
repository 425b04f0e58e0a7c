"""Reading and writing workflows. `load` reads every format, and `export` writes them."""
