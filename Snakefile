include: "workflow/Snakefile"


# An included file cannot set the default target.
rule study:
    input:
        rules.all.input,
    message:
        "Done"
