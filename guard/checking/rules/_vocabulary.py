from denial_guard.checking._glossary import Glossary

__all__ = ["Glossary"]
