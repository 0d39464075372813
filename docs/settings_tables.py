"""A MkDocs hook that writes the tables of settings.md from the settings themselves."""

from funsearch.settings import ModelSettings, Settings


def on_page_markdown(markdown, **_):
    for table in (Settings, ModelSettings):
        rows = ["| Key | Default | Meaning, and the default if it varies |", "| --- | --- | --- |"]
        for name, field in table.model_fields.items():
            is_blank = field.is_required() or field.default in (None, (), {}, "")
            rows.append(f"| `{name}` | {'' if is_blank else f'`{field.default}`'} | {field.description} |")
        markdown = markdown.replace(f"<!-- {table.__name__} -->", "\n".join(rows))
    return markdown
