"""The PostgreSQL probe. Only `_probe` may be imported without psycopg."""
