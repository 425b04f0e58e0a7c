from designer.cli import main

main(prog_name="callsheet")
