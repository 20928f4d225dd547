from inspector.present.markdown import as_markdown

__all__ = ["as_markdown"]  # until its caller takes it from present.markdown
