"""The Share dialogs, and the pages that their links lead to."""
