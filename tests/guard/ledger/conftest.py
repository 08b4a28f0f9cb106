from support.ledger_fixtures import location, path, worker

__all__ = ["location", "path", "worker"]
