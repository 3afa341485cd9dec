import pytest

from speechenh import InputError
from speechenh.data.transcripts import transcripts_of


def transcript(folder, name, content):
    (folder / name).write_text(content)
    audio = folder / "a.wav"
    return transcripts_of(folder, [audio])[audio]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("transcripts.tsv", '"a.wav"\t"say ""no"" twice"\t\t', 'say "no" twice'),
        ("transcripts.tsv", 'a.wav\t"No," she said', '"No," she said'),
        ("transcripts.tsv", "client_id\tpath\tsentence\tage\n\ta.wav\tgood day\t30", "good day"),
        ("transcripts.tsv", "My takes\n\nText\tFile\ngood day\ta", "good day"),
        ("transcripts.txt", '# my notes\na "good day"', "good day"),
        ("text", "a\tgood\tday", "good day"),
        ("text", "a 1 2 3", "1 2 3"),
        ("a.lab", "0 200000 sil\n200000 4000000 good -812.25\n4000000 9000000 day -77.50", "good day"),
        ("a.txt", "0.25\t0.8\tgood\n0.8\t1.5\tday", "good day"),
        ("a.TXT", "0 46797 She had your suit.", "She had your suit."),
        ("a.txt", "# take 2\ngood\nday", "good day"),
        ("a.txt", "0 4 7", "0 4 7"),
        ("a.txt", "1999 2000 were good years", "1999 2000 were good years"),
    ],
)
def test_only_the_words_are_read(tmp_path, name, content, words):
    assert transcript(tmp_path, name, content) == words


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("transcripts.tsv", "a.wav\tgood\tfemale", "more than two columns"),
        ("transcripts.tsv", 'a.wav\t"good\nday"', "line breaks"),
        ("text", "a\tgood day\tfemale", "further column"),
        ("transcripts.tsv", "path\tage\na.wav\t30", "no column"),
        ("text", "a 0.00 1.25 good day", "times"),
        ("text", "a good day # too quiet", "comment"),
        ("a.txt", "1\n00:00:00,100 --> 00:00:01,000\ngood day", "times"),
        ("a.lab", "0 4000000 good\nday", "no times"),
        ("a.lab", "0.250000 good", "times"),
        ("a.lab", "0 4000000 g -12.25 good", "scores"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=rf"{name}:\d: .*{cause}"):
        transcript(tmp_path, name, content)
