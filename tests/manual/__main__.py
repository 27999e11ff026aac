from tests.manual import DOCS, regenerated

for page in DOCS.glob("*.md"):
    page.write_text(regenerated(page))
