from assay_cli.main import app

app(prog_name="assay")
