from tests.service.databases import database_url, either_client, postgresql, serve

__all__ = ["database_url", "either_client", "postgresql", "serve"]
