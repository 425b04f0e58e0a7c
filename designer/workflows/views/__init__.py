"""The pages: the library, the editor, history, the YAML tab, import and export."""
