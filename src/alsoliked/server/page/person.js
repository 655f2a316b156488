import { get } from "./api.js";
import { count, decimal, h, linkTo } from "./dom.js";
import { marksOf } from "./marks.js";
import { categoryChooser, heading, panel } from "./panels.js";
import { resultRow, row, scoreBar, sentence } from "./rows.js";

const JUST_MARKED = 10;

export function personView(user, { categories, canWrite, canSeePeople }) {
  const summary = h("p", { class: "summary" });
  const saved = new Set();
  const category = categoryChooser(categories, () => recommended.load());
  const marks = !canWrite ? null : marksOf(user, (item) => {
    saved.add(item);
    return Promise.all([history, recommended, nearest, marks.list].map((each) => each.load()));
  });

  // Pointing at a recommendation lights up the parts of the history that it came from.
  function trace(reasons = []) {
    const causes = new Set(reasons.slice(0, 3).map((reason) => reason.item));
    for (const node of history?.node.querySelectorAll("li") ?? []) {
      node.classList.toggle("cause", causes.has(node.dataset.item));
    }
  }

  const history = !canSeePeople ? null : panel({
    title: "History",
    hint: "Strongest preference first",
    empty: "Nothing is known of this person yet.",
    size: 12,
    fetch: (page) => get("history", { user, ...page }),
    arrange: async ({ results, total }) => {
      summary.textContent = total ? `Has met ${count(total, "item")}` : "Nobody has this id. A stranger gets what is popular";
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
    row: (result, list) => {
      const [light, dim] = [() => trace(result.because), () => trace()];
      const pointing = { onpointerenter: light, onfocusin: light, onpointerleave: dim, onfocusout: dim };
      return resultRow(result, list, { actions: marks?.buttons(result), ...pointing });
    },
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
      history?.node,
      recommended.node,
      h("div", { class: "stack" }, marks?.list.node, nearest.node),
    ),
  ];
}
