"""The client as npm packs it, in Node, against a real service."""

import json
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

import alsoliked
from alsoliked.ranking.parameters import REQUIRED
from alsoliked.ranking.questions import QUESTIONS
from alsoliked.server import verify_token
from tests.server.client.shop import KEY, SECRET, events_of, token_for
from tests.server.clients import results

CLIENT = Path(str(files("alsoliked.server") / "client"))
# The real fetch does the work. This counts its calls, and can lose a reply on the way back.
PRELUDE = """
import { connect, connectVisitor, ServiceError } from "alsoliked";
const given = JSON.parse(process.argv[1]), sent = [], errors = [], realFetch = fetch;
const onError = (error, events) => errors.push([error.message, events.map((each) => each.item)]);
let repliesToLose = 0;
globalThis.fetch = async (url, options) => {
  const response = await realFetch(url, options);
  sent.push([url.split("/v1/")[1], response.status]);
  if (repliesToLose-- > 0) throw new TypeError("lost");
  return response;
};
const shop = connect(given.url, { key: given.key, onError });
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    npm = ["npm", "--offline", "--cache", folder / "cache", "--no-audit", "--no-update-notifier"]
    (folder / "package.json").write_text('{"type": "module"}')
    packed = run(*npm, "pack", "--silent", CLIENT, cwd=folder).strip()
    run(*npm, "install", f"./{packed}", cwd=folder)
    return folder


@pytest.fixture
def script(project, site):
    def result_of(body, **given):
        code = f"{PRELUDE}console.log(JSON.stringify(await (async () => {{{body}}})() ?? null))"
        given = json.dumps({"url": site.upstream, "key": KEY, **given})
        return json.loads(run("node", "--input-type=module", "-e", code, given, cwd=project))

    return result_of


def test_the_package_has_our_version_and_needs_no_other(project):
    (installed,) = (project / "node_modules").glob("[!.]*")
    assert json.loads((installed / "package.json").read_text())["version"] == alsoliked.__version__


def test_the_source_keeps_to_its_types(node):
    run("tsc", "--project", CLIENT, cwd=CLIENT)


def test_the_packed_types_take_right_calls_and_refuse_wrong_ones(project):
    (project / "use.ts").write_text("""
        import { connect, pageVisitor } from "alsoliked";
        const score: number = (await connect("").ask("recommend", { n: 1 })).results[0].score;
        const shelf = await pageVisitor().shelf("home", { items: ["tent"] });
        pageVisitor().record({ item: shelf.results[0].item, recommendation: shelf.id });
        // @ts-expect-error
        pageVisitor().record({ item: "tent", type: "purchase" });
    """)
    options = "--noEmit --strict --skipLibCheck --module node16 --target es2022"
    run("tsc", *options.split(), "use.ts", cwd=project)


def test_a_key_reaches_every_question(script, api):
    samples, asked = {"user": 7, "items": ["tent", "pot"], "item": "tent"}, {}
    for name, question in QUESTIONS.items():
        wanted = [p.name for p in question.parameters if p.default is REQUIRED or p.name == "user"]
        asked[name] = {each: samples[each] for each in wanted}
    answers = script(
        "return Promise.all(Object.entries(given.asked).map((each) => shop.ask(...each)))",
        asked=asked,
    )
    for (name, fields), answer in zip(asked.items(), answers, strict=True):
        expected = results(api.post(QUESTIONS[name].command, json=fields))
        assert expected and answer["results"] == expected, name


def test_other_routes_take_a_query_and_errors_name_their_field(script):
    none, one, error = script("""
        const history = (only) => shop.request("GET", "history", { user: "a&b=c", only });
        await shop.request("POST", "events", [{ user: "a&b=c", item: "odd/1?", type: "view" }]);
        const error = await shop.ask("popular", { n: 0 }).catch((error) => error);
        return [await history([]), await history(["odd/1?", "x"]),
            [error instanceof ServiceError, error.status, error.field]];
    """)
    assert (none["total"], one["total"], error) == (0, 1, [True, 400, "n"])


def test_events_go_in_one_batch_that_counts_once_though_its_reply_is_lost(script, api):
    outcome = script("""
        repliesToLose = 1;
        for (const item of ["tent", "tent", "pot"])
            shop.record({ user: "lost", item, type: "view" });
        return [await shop.flush(), sent];
    """)
    assert outcome == [True, [["events", 200]] * 2]
    assert sorted(events_of(api, "lost")) == [("view", "pot"), *[("view", "tent")] * 2]


def test_a_bad_event_is_reported_and_loses_no_other(script, api):
    outcomes, errors = script("""
        const events = [{ item: "tent" }, { item: "tea", type: "nonsense" }, { item: "pot" },
            { item: "mug", revenue: NaN }, { item: "fork" }];
        const outcomes = events.map((each) => shop.record({ user: "bad", type: "view", ...each }));
        return [await Promise.all(outcomes), errors];
    """)
    assert outcomes == [True, False, True, False, True]
    assert [items for _, items in errors] == [["tea"], ["mug"]] and "nonsense" in errors[0][0]
    assert {item for _, item in events_of(api, "bad")} == {"tent", "pot", "fork"}


def test_a_program_sends_what_is_left_before_it_ends(script, api):
    script('shop.record({ user: "last", item: "tent", type: "purchase", revenue: 129 })')
    assert events_of(api, "last") == [("purchase", "tent")]


def test_a_visitor_waits_out_the_rate_limit(script, api):
    is_sent, sent = script(
        """
        const visitor = connectVisitor(given.url, { token: given.token });
        for (let count = 0; count < 303; count++) visitor.record({ item: "tent" });
        return [await visitor.flush(), sent];
        """,
        token=token_for("busy"),
    )
    assert is_sent and len(sent) <= 9 and len(events_of(api, "busy")) == 303


def test_an_expired_token_is_fetched_again(script, api):
    marks, left = script(
        """
        const visitor = connectVisitor(given.url, { token: async () => given.tokens.shift() });
        visitor.record({ item: "tent" });
        await visitor.mark("tea", "like");
        return [await visitor.marks(), given.tokens];
        """,
        tokens=[token_for("late", -5), token_for("late"), "spare"],
    )
    assert (marks["total"], left) == (1, ["spare"])
    assert events_of(api, "late") == [("view", "tent"), ("like", "tea")]


def test_with_no_way_to_renew_it_the_visitor_goes_on_as_a_guest(script, api):
    guest, errors = script(
        """
        const visitor = connectVisitor(given.url, { token: given.token, onError });
        visitor.record({ item: "tent" });
        await visitor.flush();
        return [visitor.guestToken(), errors];
        """,
        token=token_for("late", -5),
    )
    assert errors == [["The token has expired. Going on as a guest.", []]]
    assert events_of(api, verify_token(guest, secret=SECRET)) == [("view", "tent")]


def test_a_kept_guest_is_renewed_after_a_day_and_replaced_if_refused(script):
    first, renewed, replaced, sent = script("""
        let kept = null;
        const storage = { getItem: () => kept, setItem: (_, text) => (kept = text),
            removeItem: () => (kept = null) };
        async function visit(changes) {
          if (kept) kept = JSON.stringify({ ...JSON.parse(kept), ...changes });
          const visitor = connectVisitor(given.url, { storage });
          await visitor.marks();
          return visitor.guestToken();
        }
        return [await visit(), await visit({ since: 0 }), await visit({ token: "a.b.c" }), sent];
    """)
    guests = [verify_token(token, secret=SECRET) for token in (first, renewed, replaced)]
    assert guests[0] == guests[1] != guests[2]
    assert [path for path, _ in sent].count("guests") == 3
