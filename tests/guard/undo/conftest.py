from support.undo import app_fixture

app = app_fixture("sqlite", "copy")
every_app = app_fixture("sqlite", "copy", "journal")
sqlite = app_fixture("sqlite")
postgres = app_fixture("copy")
