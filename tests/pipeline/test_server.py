"""`synth-assets ui` with its real daemon and webserver on loopback, used through a real browser.

Starting them takes long, so one test tells one story.
"""

import os
import shutil
from contextlib import contextmanager, suppress

import requests
from playwright.sync_api import sync_playwright

from tests.parcels import leftovers, parcels, read_rows, visible_files, write_config
from tests.processes import PATIENCE, free_port, running, wait_for

LOCATION = "synth_assets.pipeline.location"
IN_LOCATION = f'repositoryLocationName: "{LOCATION}", repositoryName: "__repository__"'


class Server:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def ask(self, query):
        answer = requests.post(f"{self.url}/graphql", json={"query": query}, timeout=PATIENCE).json()
        assert "errors" not in answer
        return next(iter(answer["data"].values()))

    def is_up(self):
        with suppress(requests.ConnectionError):
            return self.ask("{assetNodes {id}}")

    def runs(self, name):
        query = f'{{runsOrError(filter: {{pipelineName: "{name}_job"}}) {{... on Runs {{results {{id status}}}}}}}}'
        return self.ask(query)["results"][::-1]

    def outcome(self, name, number):
        """How the dataset's run of this number ends."""

        def ended():
            statuses = [run["status"] for run in self.runs(name)[number - 1 : number]]
            return next((status for status in statuses if status in ("SUCCESS", "FAILURE", "CANCELED")), None)

        return wait_for(ended, f"run {number} of {name}")

    def log(self, run):
        fields = "... on EventConnection {events {... on MessageEvent {message}}}"
        return " ".join(
            event["message"] for event in self.ask(f'{{logsForRun(runId: "{run["id"]}") {{{fields}}}}}')["events"]
        )

    def stale(self, name):
        nodes = self.ask("{assetNodes {assetKey {path} staleStatus}}")
        return [
            node["assetKey"]["path"][-1]
            for node in nodes
            if node["assetKey"]["path"][0] == name and node["staleStatus"] != "FRESH"
        ]

    def skips(self):
        fields = "... on Sensor {sensorState {ticks {skipReason}}}"
        ticks = self.ask(
            f'{{sensorOrError(sensorSelector: {{{IN_LOCATION}, sensorName: "watched_watch"}}) {{{fields}}}}}'
        )
        return [tick["skipReason"] for tick in ticks["sensorState"]["ticks"]]

    def wait_for_quiet_sensor(self):
        before = self.skips().count(quiet := "No content has changed.")
        wait_for(lambda: self.skips().count(quiet) > before, "the sensor to find nothing new")


@contextmanager
def serving(folder, *configs):
    server = Server(port := free_port())
    environment = {**os.environ, "SYNTH_ASSETS_WATCH_SECONDS": "1", "SYNTH_ASSETS_HOME": str(folder / "home")}
    with running(
        "-m", "synth_assets", "ui", *configs, "--port", port, log=folder / "ui.log", env=environment, cwd=folder
    ):
        wait_for(server.is_up, "the webserver")
        yield server


@contextmanager
def browsing(server):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=server.url, viewport={"width": 1600, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        page.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
        yield page


def materialize_all(page):
    page.goto(f"/locations/{LOCATION}/jobs/manual_job")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("button", name="All", exact=True).click()
    with page.expect_response(lambda response: "LaunchPartitionBackfill" in response.url):
        page.get_by_role("button", name="Launch backfill").click()


def launch_from_the_launchpad(page, rows):
    page.goto(f"/locations/{LOCATION}/jobs/manual_job")
    page.get_by_role("button", name="Materialize all").locator("xpath=following::button[1]").click()
    page.get_by_text("Open launchpad").click()
    page.locator(".CodeMirror-line", has_text="seed").click()
    page.keyboard.press("ControlOrMeta+a")
    with page.expect_response(lambda response: str(rows) in (response.request.post_data or "")):
        page.keyboard.insert_text(f"resources: {{run_manual: {{config: {{rows: {rows}}}}}}}")
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    with page.expect_response(lambda response: "LaunchPipelineExecution" in response.url):
        page.get_by_role("button", name="Confirm").click()


def test_a_team_leaves_it_running(tmp_path):
    watched = write_config(tmp_path, "watched", watch=True)
    others = [
        write_config(tmp_path, "manual"),
        write_config(tmp_path, "scheduled", schedule="* * * * *", timezone="Asia/Kathmandu"),
        write_config(tmp_path, "typo", rowz=1),
    ]
    out, source = tmp_path / "out", tmp_path / "parcels.csv"

    with serving(tmp_path, watched, *others) as server, browsing(server) as page:
        materialize_all(page)
        page.goto("/assets/typo_broken/config_error")
        page.get_by_text('Did you mean "rows"?').first.wait_for()
        assert [server.outcome(name, 1) for name in ("watched", "manual", "scheduled")] == ["SUCCESS"] * 3
        assert read_rows(out / "watched") == read_rows(out / "manual") == read_rows(out / "scheduled")
        assert server.stale("manual") == []

        # A run of far more rows is cancelled among its tiles.
        good = visible_files(out / "manual")
        launch_from_the_launchpad(page, rows=200_000_000)
        page.goto(f"/runs/{server.runs('manual')[1]['id']}")
        terminate = page.get_by_role("button", name="Terminate")
        terminate.wait_for()
        wait_for(lambda: "of 200,000,000 rows" in server.log(server.runs("manual")[1]), "progress in the log")
        terminate.click()
        page.get_by_role("dialog").get_by_role("button", name="Terminate 1 run").click()
        assert server.outcome("manual", 2) == "CANCELED"
        assert visible_files(out / "manual") == good
        assert not leftovers(out / "manual")

    os.utime(source)
    with serving(tmp_path, watched) as server:
        server.wait_for_quiet_sensor()
        assert len(server.runs("watched")) == 1

        good = visible_files(out / "watched")
        parcels()[:200].to_csv(source, index=False)
        assert server.outcome("watched", 2) == "FAILURE"
        assert "has 200 rows, and had 400" in server.log(server.runs("watched")[1])
        assert visible_files(out / "watched") == good
        assert "placement" in server.stale("watched")
        server.wait_for_quiet_sensor()
        assert len(server.runs("watched")) == 2
