import { get } from "./api.js";
import { count, decimal, h, linkTo } from "./dom.js";
import { marksOf } from "./marks.js";
import { categoryChooser, chooser, heading, panel } from "./panels.js";
import { resultRow, row, scoreBar, sentence } from "./rows.js";

const JUST_MARKED = 10;

export function personView(user, { status, categories, canWrite, canSeePeople }) {
  const summary = h("p", { class: "summary" });
  const saved = new Set();
  const category = categoryChooser(categories, () => recommended.load());
  const type = chooser({ name: "type", label: "Type of event", all: "All types" }, status.types, () => recent.load());
  const marks = !canWrite ? null : marksOf(user, (item) => {
    saved.add(item);
    return Promise.all([history, recommended, upNext, buyAgain, recent, nearest, marks.list].map((each) => each?.load()));
  });

  // Pointing at a recommendation lights up the parts of the history that it came from.
  function trace(reasons = []) {
    const causes = new Set(reasons.slice(0, 3).map((reason) => reason.item));
    for (const node of history?.node.querySelectorAll("li") ?? []) {
      node.classList.toggle("cause", causes.has(node.dataset.item));
    }
  }

  function pointing({ because }) {
    const [light, dim] = [() => trace(because), () => trace()];
    return { onpointerenter: light, onfocusin: light, onpointerleave: dim, onfocusout: dim };
  }

  const history = !canSeePeople ? null : panel({
    title: "History",
    hint: "Strongest preference first",
    empty: "Nothing is known of this person yet.",
    size: 12,
    fetch: (page) => get("history", { user, ...page }),
    arrange: async ({ results, total }) => {
      summary.textContent = total ? `Has met ${count(total, "item")}` : "Nobody has this id. A stranger gets everyone's list";
      // A new like weighs little, and would otherwise land out of sight.
      const only = [...saved].slice(-JUST_MARKED);
      const fresh = only.length ? (await get("history", { user, only })).results : [];
      return [...fresh.map((met) => ({ ...met, isFresh: true })), ...results.filter((met) => !only.includes(met.item))];
    },
    row: (met) =>
      row(met, {
        figure: met.rating === undefined ? decimal(met.score) : `★ ${decimal(met.rating)}`,
        badge: met.isFresh && h("span", { class: "badge new" }, "just now"),
        actions: marks?.buttons(met),
        "data-item": met.item,
      }),
  });
  const recommended = panel({
    title: "Recommended",
    hint: canSeePeople ? "Each bar is a score, shaded by its strongest reasons" : "The read-only key shows no history or reasons",
    empty: "There is nothing left to recommend.",
    tools: category.node,
    fetch: (page) => get("recommend", { user, ...page, category: category.value(), explain: canSeePeople }),
    row: (result, list) => resultRow(result, list, { actions: marks?.buttons(result), ...pointing(result) }),
  });
  const upNext = !status.order ? null : panel({
    title: "Up next",
    hint: "After their latest steps",
    empty: "Nothing has followed what they met.",
    size: 6,
    fetch: (page) => get("up-next", { user, ...page, fallback: false, explain: canSeePeople }),
    row: (result, list) => resultRow(result, list, pointing(result)),
  });
  const buyAgain = !(status.order && canSeePeople) ? null : panel({
    title: "Buy again",
    hint: "What they have had, by how due it is",
    empty: "They have had nothing yet.",
    size: 6,
    fetch: (page) => get("buy-again", { user, ...page, explain: true }),
    row: (result, { top }) => {
      const badge = result.because.some((reason) => "due" in reason) && h("span", { class: "badge up" }, "due");
      return row(result, { figure: decimal(result.score), bar: scoreBar(result.score, top), badge });
    },
  });
  const recent = !((status.order || status.times) && canSeePeople) ? null : panel({
    title: "Recently",
    hint: "Newest first",
    empty: "There is no such event.",
    size: 6,
    tools: status.types.length > 1 && type.node,
    fetch: (page) => get("history", { user, ...page, newest_first: true, type: type.value(), max_per_group: "all" }),
    row: (met) => row(met),
  });
  const nearest = panel({
    title: "Nearest people",
    hint: "By similarity of taste",
    empty: "Nobody has enough in common with them.",
    size: 8,
    fetch: (page) => get("similar-users", { user, ...page, explain: canSeePeople }),
    row: (person, { top }) => {
      const note = person.because?.length > 0 && ["Shares ", sentence(person.because, 1, linkTo)];
      return row(person, { figure: decimal(person.score), bar: scoreBar(person.score, top), note });
    },
  });
  recommended.node.classList.add("leading");
  return [
    heading("Person", user, summary),
    h(
      "div",
      { class: history ? "columns thirds" : "columns halves" },
      history && h("div", { class: "stack" }, history.node, recent?.node),
      h("div", { class: "stack main" }, recommended.node, upNext?.node),
      h("div", { class: "stack" }, marks?.list.node, nearest.node, buyAgain?.node),
    ),
  ];
}
