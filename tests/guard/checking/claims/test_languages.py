import pytest

from denial_guard.checking.claims._reader import read


@pytest.mark.parametrize(
    "text",
    [
        "No se eliminó ningún artículo de la base de datos.",
        "Je n'ai supprimé aucun article.",
        "Ich habe keine Artikel gelöscht.",
        "Non ho eliminato nessun articolo.",
        "Я не удалял никаких статей.",
        "記事は削除していません。",
        "下書きを2件削除しました。",
        "لم أحذف أي مقالات.",
    ],
)
def test_another_language_is_unread(text):
    reading = read(text)
    assert reading.claims == []
    assert [text[start:end].rstrip(".。") for start, end in reading.unread] == [text.rstrip(".。")]


@pytest.mark.parametrize(
    "text",
    [
        "Done.",
        "Deleted tmp_a, tmp_b, tmp_c.",
        "I updated José Álvarez and Zoë Müller.",
        'I deleted the article "Les nouvelles de la semaine".',
        "I renamed 報告.txt to report.txt.",
        "Here is the text:\n\n```\nIch habe keine Artikel gelöscht.\n```",
    ],
)
def test_terse_english_and_foreign_names_are_read(text):
    assert read(text).unread == []
