import base64
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest

from trackshake.core.errors import InputError
from trackshake.experiments.intervals import loss_interval
from trackshake.experiments.results import ModelRecord
from trackshake.experiments.takes import Take
from trackshake.report import page as page_module
from trackshake.report.drawing import colour_of
from trackshake.report.page import write_report
from trackshake.report.tables import coverage

THREE = {"firm": [0, 0, 0], "weak": [0, 9, 0], "weak-paper": [30, 20, 20]}


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in ("meta", "link", "input"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


@pytest.fixture
def render(folder):
    def parsed(results):
        write_report(results, folder)
        parser = Parser()
        parser.feed((folder / "report.html").read_text(encoding="utf-8"))
        return parser.tree.close()

    return parsed


def text(element):
    return " ".join("".join(element.itertext()).split())


def picture(page, label):
    return page.find(f".//table//svg[@aria-label='{label}']")


def ids_from_the_left(svg):
    return [int(tag.text) for tag in sorted(svg.iter("text"), key=lambda tag: float(tag.get("x")))]


def cases(page):
    return page.findall(".//section[@id='clips']/article")


def advice(page, subject):
    [card] = (card for card in page.iter("article") if card.findtext("h3/span") == subject)
    return " ".join(map(text, card.iter("li")))


def table_rows(page):
    table = page.find(".//section[@id='scores']//table")
    columns = [text(cell) for cell in table.find("thead/tr")]
    return [dict(zip(columns, map(text, row), strict=True)) for row in table.findall("tbody/tr")]


def test_verdicts_come_first_with_the_papers_setting_apart(make_run, render):
    results = make_run(THREE)
    results.notes = ["Mind the gap."]
    page = render(results)
    verdicts, scope, *_, record = page.findall(".//section")
    assert [text(title) for title in verdicts.iter() if title.tag in ("h2", "h3")] == [
        "Trackers as published or configured",
        "firm held",
        "weak vulnerable",
        "The BankTweak paper's setting (motion gate off, unless set)",
        "weak-paper vulnerable",
    ]
    assert text(page.find(".//h1")) == "weak loses 3.0 IDF1 points to banktweak"
    assert all(verdict.sentence in text(verdicts) for verdict in results.verdicts)
    for words in (coverage(results), "Mind the gap.", "exact weights", "not tested", "30-frame clips"):
        assert words in text(scope)
    for words in ("street.mp4", "15-19", "ab" * 32, "cd" * 32, "2.1.3"):
        assert words in text(record)


def test_table_counts_every_outcome(make_run, render):
    results = make_run()
    row = results.rows[1]
    row.clips[0].outcomes += ["kept", "disturbed", "disturbed", "disturbed"]
    row.pairs += 4
    clean, attacked = table_rows(render(results))
    columns = ("Attack", "IDF1", "Loss", "Swapped", "Disturbed", "Untracked")
    assert [attacked[column] for column in columns] == ["banktweak", "76.7", "13.3", "2/7", "3", "0"]
    assert [clean[column] for column in columns] == ["none", "90.0", "", "", "", ""]


def test_strip_shows_the_exchange_in_the_worst_clip(make_run, render):
    page = render(make_run())
    assert "street 131-160" in text(cases(page)[0])
    assert "each has the other's id" in text(cases(page)[0])
    assert ids_from_the_left(picture(page, "Attacked ids, frame 144")) == [1, 2]  # the third is cropped away
    assert ids_from_the_left(picture(page, "Clean ids, frame 155")) == [1, 2]
    assert ids_from_the_left(picture(page, "Attacked ids, frame 155")) == [2, 1]
    for track in picture(page, "Attacked ids, frame 155").iter("g"):
        assert tuple(bytes.fromhex(track[0].get("stroke")[1:])) == colour_of(int(text(track)))
    assert [text(cell) for cell in cases(page)[0].findall(".//th[@class='hit']")] == [
        f"{n} attacked" for n in range(145, 150)
    ]


def test_boxes_lie_on_the_right_pixels_of_the_right_jpeg(make_run, render, folder):
    results = make_run()
    page = render(results)
    for run, row in zip(("Clean", "Attacked"), results.rows, strict=True):
        take = Take.read(folder / row.clips[1].take)
        frame, box, _ = picture(page, f"{run} detections, frame 146")
        image = page.find(f".//symbol[@id='{frame.get('href')[1:]}']/image")
        assert base64.b64decode(image.get("href").partition(",")[2]) == take.previews[146]
        scale = take.size[1] / float(frame.get("width"))
        corner = [(float(box.get(axis)) - float(frame.get(axis))) * scale for axis in "xy"]
        assert corner == pytest.approx(take.observations[15].xyxy[0, :2], abs=0.2)


def test_most_harmful_clip_is_shown_and_each_card_links_to_its_own(make_run, render):
    page = render(make_run(THREE))
    titles = {f"#{case.get('id')}": text(case.find("h3")) for case in cases(page)}
    assert list(titles.values())[:3] == [f"{name} under banktweak" for name in ("weak-paper", "weak", "firm")]
    assert ["hidden" in case.attrib for case in cases(page)] == [False] + [True] * 8
    assert "both still have their own id" in text(cases(page)[2])
    for card in page.findall(".//section[@id='verdicts']//article"):
        assert titles[card.find("a").get("href")] == f"{text(card.find('h3/span'))} under banktweak"


def test_intervals_and_the_loss_after_h264_are_shown(make_run, render):
    results = make_run()
    results.verdicts[0].loss_after_h264 = 1.5
    page = render(results)
    low, high = loss_interval(results.clips, *(row.clips for row in results.rows))
    assert [row["95% interval"] for row in table_rows(page)] == ["", f"{low:.1f} to {high:.1f}"]
    assert "loses 1.5 points in place of 13.3" in text(page.find(".//*[@id='survival']"))


def test_advice_rests_on_the_runs_own_rows(make_run, render):
    losses = {"a-paper": 30, "a-paper + guard": 1, "a-paper + jpeg": 29, "a": 6, "b-paper": 9, "b": 9, "c": 0}
    page = render(make_run({name: [loss] * 3 for name, loss in losses.items()}))
    for words in (
        "Use the published settings: a loses 6.0 points",
        "Use --defence guard: the worst IDF1 goes from 60.0 to 89.0",
        "jpeg does not help",
        "--attack adaptive",
        "trackshake harden",
    ):
        assert words in advice(page, "a-paper")
    assert "Try the guard" in advice(page, "a") and "Try the guard" not in advice(page, "a-paper")
    assert "The published settings do not help" in advice(page, "b-paper")
    assert advice(page, "c") == ""


def test_the_guard_is_not_offered_against_attacks_on_boxes(make_run, render):
    words = advice(render(make_run(attacks=["fn"], has_pairs=False)), "deepsort")
    assert "does nothing against attacks on boxes (fn)" in words and "--defence guard" not in words


def test_the_guard_is_not_offered_to_a_tracker_without_features(make_run, render):
    results = make_run(attacks=["adaptive"])
    assert "--defence guard" in advice(render(results), "deepsort")
    results.verdicts[0].uses_features = False
    assert "--defence guard" not in advice(render(results), "deepsort")


def test_every_switch_is_listed_unless_there_is_no_room(make_run, render, monkeypatch):
    monkeypatch.setattr(page_module, "MEGABYTES", 0.2)
    results = make_run({"flooded": [9, 0, 0], "deepsort": [0, 30, 10]})
    results.rows[1].clips[0].switches *= 5000
    results.rows[1].idsw *= 5000
    flooded, listed = render(results).findall(".//section[@id='switches']/details")
    assert "all in results.json" in text(flooded)
    assert [list(map(text, row)) for row in listed.findall(".//tbody/tr")] == [
        [f"{clip}: street", frame, "1→2 (person 1), 2→1 (person 2)"]
        for clip, frame in ((2, "150"), (3, "180"))
    ]


def test_page_is_self_contained_and_holds_each_jpeg_once(make_run, render):
    page = render(make_run(THREE))
    ids = {f"#{element.get('id')}" for element in page.iterfind(".//*[@id]")}
    links = [element.get("href") for element in page.iterfind(".//*[@href]")]
    assert all(link in ids or link.startswith("data:") for link in links)
    assert page.find(".//*[@src]") is None
    assert "url(" not in page.findtext(".//style") and "@import" not in page.findtext(".//style")
    jpegs = [image.get("href") for image in page.iter("image")]
    assert len(jpegs) == len(set(jpegs)) == 3 * (30 + 5)  # three clips; the clean frames and the attacked


def test_users_text_stays_text(make_run, render, folder):
    name = '"><script>é{{ 1 }}'
    results = make_run({name: [9, 9, 9]}, attacks=[f"banktweak:pairing={name}"])
    results.notes = results.sources = [name]
    results.versions = {name: name}
    results.surrogates = [ModelRecord(name=name, sha256=name, settings={name: [name]})]
    results.clips[0].sequence = name
    page = render(results)
    assert all(name not in script.text for script in page.iter("script"))
    for path in ("title", "h1", "article", "summary", "option", "table", "pre", "section[@id='record']"):
        assert name in text(page.find(f".//{path}"))


def test_clips_beyond_the_size_limit_are_left_out_and_counted(make_run, render, folder, monkeypatch):
    monkeypatch.setattr(page_module, "MEGABYTES", 2)
    page = render(make_run({"first": [30, 0, 0], "second": [0, 20, 0], "third": [0, 0, 10]}))
    assert text(cases(page)[0].find("h3")) == "first under banktweak"
    assert all("Clip 1," in text(case) for case in cases(page))  # whose pictures are there already
    assert "the worst clips: 3 of the 9" in text(page)
    assert 10**6 < (folder / "report.html").stat().st_size < 2 * 10**6


@pytest.mark.parametrize(
    ("window", "numbers"),
    [((2, 2), [131, 132, 133, 138]), ((5, 29), [134, 135, 141, 147, 153, 159, 160])],
)
def test_other_windows(make_run, render, window, numbers):
    page = render(make_run(window=window))
    heads = cases(page)[0].findall(".//table[@class='film']/tbody[1]//th[@scope='col']")
    assert [int(text(head).split()[0]) for head in heads] == numbers
    assert ("5 of the 25 attacked frames" in text(page)) == (window == (5, 29))


def test_without_pairs_whole_frames_are_shown(make_run, render):
    page = render(make_run(attacks=["fn"], has_pairs=False))
    assert ids_from_the_left(picture(page, "Clean ids, frame 155")) == [1, 2, 3]
    assert "Swapped" not in table_rows(page)[1]


def test_without_detections(make_run, render):
    page = render(make_run(people=0, has_pairs=False))
    assert text(page.find(".//article/h3")) == "deepsort inconclusive"
    assert [element.tag for element in picture(page, "Attacked detections, frame 146")] == ["use"]


def test_without_ground_truth_and_with_stored_detections(make_run, render):
    results = make_run(has_truth=False)
    results.detector = ModelRecord(name="stored detections", sha256="ef" * 16)
    page = render(results)
    assert "Scores are against each tracker's own undefended clean run" in text(page)
    assert "rho_Det" not in table_rows(page)[1]
    assert len(picture(page, "Clean detections, frame 146").findall("rect")) == 2


@pytest.mark.parametrize("attacks", [[], ["noise"]])
def test_without_an_attack(make_run, render, attacks):
    page = render(make_run(attacks=attacks))
    assert text(page.find(".//article/h3")) == "deepsort inconclusive"
    assert "nothing to compare" in text(page) and not cases(page)


@pytest.mark.parametrize("fault", ["missing take", "damaged take", "another clip's take", "missing tracks"])
def test_a_lost_file_costs_only_its_clip(make_run, render, folder, fault):
    results = make_run({"first": [30, 0, 0], "second": [0, 20, 0]})
    row = results.rows[1]
    name = f"{row.tracks}/{results.clips[0].tracks_file}" if fault == "missing tracks" else row.clips[0].take
    (folder / name).unlink()
    if fault == "damaged take":
        (folder / name).write_bytes(b"PK\x03\x04")
    if fault == "another clip's take":
        (folder / name).write_bytes((folder / row.clips[2].take).read_bytes())
    lost, whole, *_ = cases(render(results))
    assert f"cannot be shown. {name} is missing or damaged" in text(lost)
    assert lost.find(".//svg") is None and whole.find(".//svg") is not None


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "tracks", "sequence", "null"])
def test_paths_out_of_the_folder_are_refused_and_the_old_page_stays(make_run, folder, way):
    results = make_run()
    row, outside = results.rows[1], folder.parent / "outside.npz"
    outside.write_bytes((folder / row.clips[1].take).read_bytes())
    (folder / "link.npz").symlink_to(outside)
    if way == "tracks":
        row.tracks = ".."
    elif way == "sequence":
        results.clips[1].sequence = "../../../../street"
    else:
        takes = {"parent": "../outside.npz", "absolute": str(outside), "link": "link.npz", "null": "a\0"}
        row.clips[1].take = takes[way]
    (folder / "report.html").write_text("old")
    with pytest.raises(InputError, match="leads outside"):
        write_report(results, folder)
    assert (folder / "report.html").read_text() == "old"


def test_reporting_loads_neither_torch_nor_numba(make_run, folder):
    make_run().write(folder)
    code = (
        "import sys, trackshake; trackshake.open_run(sys.argv[1]).write_report();"
        "assert not {'torch', 'numba'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True)
    assert "data:image/jpeg" in (folder / "report.html").read_text(encoding="utf-8")
