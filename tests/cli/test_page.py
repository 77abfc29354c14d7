"""`check --html`: what the page says, and how it behaves in Chromium."""

import html
import os
import re
import runpy
import shutil
import struct
import subprocess

import craft
import pytest
from fabric_model import Tree
from tool import CAPTURES, ROOT, check, name_of, own_captures, run

EXAMPLES = ROOT / "examples"
STORY = [EXAMPLES / "story" / name for name in ("night.db", "morning.mesh", "job.pcap.gz")]
LOSS = CAPTURES / "rc_write_loss-at-main.pcap"
HOSTILE = [
    "<script>document.title='owned'</script>",
    "</title></text></svg><img src=x onerror=alert(1)>",
    "' onfocus='alert(1)' autofocus x='",
    "</style><meta http-equiv=refresh content=0;url=x>",
    "&lt;b&gt; {0} <!-- ]]>",
]


def page(*arguments, **options):
    return run("check", "--html", "-", *arguments, **options).stdout


def legends(text):
    """For each flow that is drawn, the count of each kind of mark."""
    return {
        html.unescape(name): {
            look: int(count.replace(",", ""))
            for look, count in re.findall(r'"true"><path class="mark (\w+)"[^>]*/></svg>[^:]*: ([\d,]+)', figure)
        }
        for name, figure in re.findall(r'<figure id="flow-\d+">.*?<b>(.*?)</b>(.*?)</figure>', text)
    }


def test_the_page_is_written_beside_the_usual_output(tmp_path):
    path = tmp_path / "verdict.html"
    plain, result = run("check", *STORY), run("check", "--html", path, *STORY)
    assert (result.returncode, result.stdout) == (plain.returncode, plain.stdout) and os.listdir(tmp_path) == [
        path.name
    ]
    text = html.unescape(path.read_text())
    places = [text.index(finding["summary"]) for finding in check(*STORY)["findings"]]
    assert len(places) == 4 and places == sorted(places) and places[-1] < text.index("<svg")


def test_a_page_that_cannot_be_written_costs_nothing_else(tmp_path):
    result = run("check", "--html", tmp_path / "no" / "page.html", EXAMPLES / "healthy-ucx.pcap")
    assert result.returncode == 3 and "no/page.html: cannot create" in result.stderr and "OK" in result.stdout

    capture = shutil.copy(LOSS, tmp_path / "job.pcap")
    assert "is not a page" in run("check", "--html", capture, LOSS).stderr and capture.read_bytes() == LOSS.read_bytes()
    for _ in range(2):
        assert run("check", "--html", tmp_path / "page", LOSS).stderr == ""


def test_unreadable_input_is_never_shown_as_health(tmp_path):
    text = page(tmp_path / "absent")
    assert "Could not tell" in text and "absent: cannot open" in text and "Nothing wrong" not in text


@pytest.mark.parametrize("path", own_captures(), ids=name_of)
def test_the_marks_are_the_packets_that_the_verdict_counted(path):
    flows = {flow["id"]: flow for finding in check(path)["findings"] for flow in finding["flows"]}
    drawn = legends(page(path))
    assert bool(drawn) == bool(flows)
    for name, marks in drawn.items():
        flow = flows[name]
        assert marks.get("nak", 0) == flow["sequence_naks"] + sum(flow["fatal_naks"].values())
        assert (marks.get("rnr", 0), marks.get("damaged", 0)) == (flow["rnr_naks"], flow["bad_icrc"] or 0)
        if flow["transport"] != "UD":
            assert sum(marks.values()) == flow["packets"]
        if not flow["bad_icrc"]:
            assert marks.get("resend", 0) == flow["retransmitted"] + flow["reordered"] + flow["duplicates"]


def test_rotated_parts_a_doubling_mirror_and_a_pipe(tmp_path):
    whole = legends(page(LOSS))
    records = craft.read_pcap(LOSS)
    for name, part in ("a", records[:150]), ("b", records[150:]), ("twice", [each for each in records for _ in "12"]):
        (tmp_path / name).write_bytes(craft.pcap(part))
    assert legends(page(tmp_path / "b", tmp_path / "a")) == legends(page(tmp_path / "twice")) == whole != {}
    piped = page("-", stdin=LOSS.read_bytes())
    assert "There is no plot: the capture came through a pipe" in piped and 'class="psn"' not in piped


def test_pauses_and_cnps_all_show_in_a_long_flow_whose_psn_wraps(tmp_path):
    pause = (bytes.fromhex("0180c2000001 020000000b02 8808") + struct.pack(">HH", 1, 0xFFFF)).ljust(60, b"\0")

    def back(transport):
        frame = bytearray(craft.roce(transport))
        frame[26:34] = frame[30:34] + frame[26:30]
        return bytes(frame[:-4]) + bytes(4)

    frames = []
    for index in range(20_000):
        psn = (index - 5000) % 2**24
        frames.append(craft.roce(craft.bth(0x04, qp=5, psn=psn)))
        if index % 40 == 20:
            frames += [back(craft.bth(0x11, qp=6, psn=psn) + bytes(4)), back(craft.bth(0x81, qp=6) + bytes(16)), pause]
    (tmp_path / "long.pcap").write_bytes(craft.pcap(frames))
    text = page(tmp_path / "long.pcap")
    assert list(legends(text).values()) == [{"request": 20_000, "answer": 500, "cnp": 500, "pause": 500}]
    assert len(re.findall(r"drawn\)", text)) == 1 and len(text) < 80_000


def test_the_figures_show_what_the_verdict_blames():
    text = page(*STORY)
    assert re.findall(
        r'class="blamed warning" d="[^"]*"><title>(.*?)<', html.unescape(text.replace("&lt;-&gt;", "to"))
    ) == [
        "leaf03[7] to spine01[6]",
        "leaf04[2] to node0014 mlx5_0[1]",
    ]
    assert re.findall(r"<b>(\S+)</b> <code>(\w+)</code> <span", text) == [
        ("leaf03[7]", "port_xmit_bytes"),
        ("spine01[6]", "symbol_error"),
    ]
    slow = {frozenset(map(int, pair)) for pair in re.findall(r"<title>node(\d+) to node(\d+): [^<]* times", text)}
    over_the_cable = {frozenset((near, far)) for near in range(9, 13) for far in (3, 7, 15)}
    assert slow == over_the_cable | {frozenset((14, other)) for other in range(1, 17) if other != 14}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in runpy.run_path(str(ROOT / "lab" / "screenshot"))["FLAGS"]:
        options.add_argument(flag)
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    options.add_argument("--window-size=1400,1000")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def show(browser, folder, *arguments):
    path = folder / "page.html"
    run("check", "--html", path, *arguments)
    browser.get(path.as_uri())
    return path


def every(browser, selector, value="each.textContent"):
    return browser.execute_script(f"return [...document.querySelectorAll(arguments[0])].map(each => {value})", selector)


@pytest.mark.lab
def test_hostile_names_stay_text(browser, tmp_path):
    tree = Tree(16)
    plan = tmp_path / "<img src=x>.txt"
    names = ["leaf01", "spine01", "node0001", "node0002", "node0003"]
    for name, hostile in zip(names, HOSTILE):
        tree.nodes[name].description = hostile
    tree.nodes["spine02"].description = "esc\x1b[2J\u202ebidi"
    plan.write_text(tree.topology())
    mesh = tmp_path / "<b onclick=x>.mesh"
    text = (EXAMPLES / "story" / "morning.mesh").read_text()
    mesh.write_text(text.replace("node0014", HOSTILE[1]).replace("rc_lat", HOSTILE[0]).replace("pairs", HOSTILE[2]))
    for name in names[2:]:
        tree.remove(name)
    for port, (peer, _) in list(tree.nodes["leaf01"].peers.items()):
        if peer.name in ("spine01", "spine02"):
            tree.unlink("leaf01", port)
    (tmp_path / "now.txt").write_text(tree.topology())
    show(browser, tmp_path, tmp_path / "now.txt", mesh, "--baseline", plan)

    findings, drawing = (" ".join(every(browser, part)) for part in ("#findings", "#fabric svg"))
    assert all(name in findings and name in drawing for name in [*HOSTILE[:2], r"esc\x1b[2J\u202ebidi"])
    assert all(name in every(browser, "#mesh")[0] for name in [*HOSTILE[:3], mesh.name])
    assert plan.name in every(browser, "#coverage")[0] and browser.title.startswith("fabscope: ")
    assert (
        every(browser, "script, img, iframe, [autofocus], [onfocus], [onerror], [onclick], body meta, body style") == []
    )
    assert browser.get_log("browser") == []


@pytest.mark.lab
def test_nothing_is_fetched_or_run_even_if_markup_got_in(browser, tmp_path):
    path = show(browser, tmp_path, *STORY)
    assert browser.get_log("browser") == [] and every(browser, "[src], [href]:not([href^='#'])") == []
    (tmp_path / "more.css").write_text("h1 { display: none }")
    planted = "<script>document.title = 'ran'</script><link rel=stylesheet href=more.css></main>"
    path.write_text(path.read_text().replace("</main>", planted))
    browser.refresh()
    assert browser.title != "ran" and browser.find_element("css selector", "h1").is_displayed()
    assert sum("Content Security Policy" in entry["message"] for entry in browser.get_log("browser")) >= 2


@pytest.mark.lab
def test_the_keyboard_reaches_everything_and_shows_where_it_is(browser, tmp_path):
    from selenium.webdriver import ActionChains, Keys

    show(browser, tmp_path, *STORY)
    assert all(every(browser, "a", "document.querySelector(each.getAttribute('href')) !== null"))
    stops = [each for each in every(browser, "a, summary", "each.checkVisibility() && each") if each]
    for stop in stops:
        ActionChains(browser).send_keys(Keys.TAB).perform()
        focused, outline = browser.execute_script(
            "return [document.activeElement, getComputedStyle(document.activeElement).outlineWidth]"
        )
        assert (focused, outline) == (stop, "3px")

    browser.execute_script("document.querySelector('.pin').focus()")
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    assert re.fullmatch(r"finding-\d", every(browser, "article:target", "each.id")[0])
    browser.execute_script("document.querySelector('summary').focus()")
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    assert len(every(browser, "details[open]")) == 1


# The colour of each piece of text, and of what lies behind it.
INKS = """
const behind = each => {
  const pin = each.closest('.pin, .node');
  if (pin) return getComputedStyle(pin.querySelector('rect')).fill;
  const own = getComputedStyle(each).backgroundColor;
  return own === 'rgba(0, 0, 0, 0)' ? behind(each.parentElement) : own;
};
return [...document.querySelectorAll('body *:not(title)')]
  .filter(each => [...each.childNodes].some(child => child.nodeType === 3 && child.data.trim()))
  .map(each => [getComputedStyle(each)[each.tagName === 'text' ? 'fill' : 'color'], behind(each)]);
"""


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.lab
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(browser, tmp_path, scheme):
    media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
    show(browser, tmp_path, *STORY, EXAMPLES / "wrong-rkey.pcap")
    (ground,) = every(browser, "body", "getComputedStyle(each).backgroundColor")
    assert (luminance(ground) < 0.1) == (scheme == "dark")
    for colours in {tuple(pair) for pair in browser.execute_script(INKS)}:
        darker, lighter = sorted(map(luminance, colours))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, colours


@pytest.mark.lab
def test_a_phone_needs_no_scrolling_sideways(browser, tmp_path):
    metrics = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    show(browser, tmp_path, *STORY)
    (width,) = every(browser, "html", "each.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 375


class UnroutedTree(Tree):
    def route(self):
        self.routes = {}


@pytest.mark.lab
def test_ten_thousand_hosts_make_a_small_page_with_each_faults_neighbourhood(browser, tmp_path):
    tree = UnroutedTree(10_000, 40, 3)
    (tmp_path / "plan.txt").write_text(tree.topology())
    leaf = next(node for name, node in tree.nodes.items() if name.startswith("leaf") and name.endswith("77"))
    spine, _ = tree.unlink(leaf.name, max(leaf.peers))
    tree.remove("node04242")
    (tmp_path / "now.txt").write_text(tree.topology())
    path = show(browser, tmp_path, tmp_path / "now.txt", "--baseline", tmp_path / "plan.txt")

    assert path.stat().st_size < 40_000 and len(every(browser, "*", "0")) < 600
    assert "9,999 adapters" in every(browser, "#fabric figure")[0]
    uplink, host = (every(browser, f"#near-{number} .involved title") for number in (1, 2))
    assert "node04242 mlx5_0 (not there)" in host and sorted(uplink) == sorted([leaf.name, spine])
    assert len(every(browser, "#fabric figure .tiers .blamed.absent")) == 4


@pytest.mark.lab
def test_a_screenshot_is_one_command(tmp_path):
    run("check", "--html", tmp_path / "page.html", *STORY)
    subprocess.run(
        [ROOT / "lab" / "screenshot", "page.html", "page.png", "--size", "900x700"], cwd=tmp_path, check=True
    )
    picture = (tmp_path / "page.png").read_bytes()
    assert struct.unpack(">II", picture[16:24]) == (900, 700) and 20_000 < len(picture) < 400_000
