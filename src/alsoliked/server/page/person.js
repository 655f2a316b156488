import { get, put, remove } from "./api.js";
import { count, decimal, h, linkTo, nameOf, toast } from "./dom.js";
import { categoryChooser, heading, iconButton, panel, resultRow, row, scoreBar, sentence } from "./lists.js";

const JUST_MARKED = 10;
const MARKS = {
  like: ["Like", "Liked"],
  dislike: ["Dislike", "Disliked"],
  hide: ["Hide", "Hidden"],
};

export function personView(user, { categories, canWrite, canSeePeople }) {
  const summary = h("p", { class: "summary" });
  const touched = new Set();
  let category;

  async function mark(subject, name, on, before) {
    const ask = { user, item: subject.item, mark: name };
    touched.add(subject.item);
    const undo = async () => {
      if (on) await remove("marks", ask);
      for (const earlier of before) await put("marks", { ...ask, mark: earlier });
    };
    const change = (work) => work.then(reload, (error) => toast(error.message));
    const said = on ? `${MARKS[name][1]}: ` : `No longer ${MARKS[name][1].toLowerCase()}: `;
    const write = on ? put("marks", ask) : remove("marks", ask);
    await change(write.then(() => toast([said, h("bdi", {}, nameOf(subject))], () => change(undo()))));
  }

  function markButtons(subject) {
    const marks = subject.marks ?? [];
    return canWrite && Object.entries(MARKS).map(([name, [verb]]) => {
      const isOn = marks.includes(name);
      return iconButton(name, `${verb} ${nameOf(subject)}`, () => mark(subject, name, !isOn, marks), isOn);
    });
  }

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
    longest: 1000,
    fetch: async (n) => {
      // A new like weighs little, and would otherwise land out of sight.
      const only = [...touched].slice(-JUST_MARKED);
      const [reply, fresh] = await Promise.all([
        get("history", { user, n }),
        only.length ? get("history", { user, only }) : { results: [] },
      ]);
      summary.textContent = reply.total ? `Has met ${count(reply.total, "item")}` : "A stranger, who gets what is popular";
      const rest = reply.results.filter((met) => !only.includes(met.item));
      return { ...reply, results: [...fresh.results.map((met) => ({ ...met, isFresh: true })), ...rest] };
    },
    row: (met) =>
      row(met, {
        figure: decimal(met.score),
        badge: met.isFresh && h("span", { class: "badge new" }, "just now"),
        actions: markButtons(met),
        "data-item": met.item,
      }),
  });
  const recommended = panel({
    title: "Recommended",
    hint: canSeePeople ? "Each bar is a score, shaded by its strongest reasons" : "The read-only key shows no history or reasons",
    empty: "There is nothing left to recommend.",
    tools: categoryChooser(categories, (chosen) => {
      category = chosen;
      recommended.load();
    }),
    fetch: (n) => get("recommend", { user, n, category, explain: canSeePeople }),
    row: (result, list) => {
      const [light, dim] = [() => trace(result.because), () => trace()];
      const pointing = { onpointerenter: light, onfocusin: light, onpointerleave: dim, onfocusout: dim };
      return resultRow(result, list, { actions: markButtons(result), ...pointing });
    },
  });
  const nearest = panel({
    title: "Nearest people",
    hint: "By similarity of taste",
    empty: "Nobody has enough in common with them.",
    size: 8,
    fetch: (n) => get("similar-users", { user, n, explain: canSeePeople }),
    row: (person, { top }) => {
      const shared = person.because ?? [];
      const named = shared.slice(0, 1).map((item) => linkTo(item, { tabindex: -1 }));
      const note = shared.length > 0 && ["Shares ", sentence(named, shared.length)];
      return row(person, { figure: decimal(person.score), bar: scoreBar(person.score, top), note });
    },
  });
  const panels = [history, recommended, nearest].filter(Boolean);
  const reload = () => Promise.all(panels.map((each) => each.load()));
  recommended.node.classList.add("leading");
  return [
    heading("Person", user, summary),
    h("div", { class: history ? "columns thirds" : "columns halves" }, panels.map((each) => each.node)),
  ];
}
