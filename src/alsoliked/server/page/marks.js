// Setting and undoing a person's marks. What is said comes from the service's reply, since
// another tab may have changed what this one shows.

import { get, put, remove } from "./api.js";
import { h, named, nameOf, toast } from "./dom.js";
import { panel } from "./panels.js";
import { iconButton, row } from "./rows.js";

const BUTTONS = { like: "Like", dislike: "Dislike", hide: "Hide" };
const STATES = { like: "liked", dislike: "disliked", hide: "hidden", bookmark: "bookmarked" };
const capital = (word) => word[0].toUpperCase() + word.slice(1);

// `reload(item)` is called once a change to that item is saved.
export function marksOf(user, reload) {
  const view = document.getElementById("view");
  let isSaving = false;

  async function save(subject, write) {
    if (isSaving) return;
    isSaving = true;
    view.classList.add("saving");
    toast("Saving…", { stays: true });
    try {
      const [said, undo] = await write();
      const reloaded = reload(subject.item);
      toast([`${said}: `, named(subject)], { undo: undo && (() => reloaded.then(() => save(subject, undo))) });
      await reloaded;
    } catch (error) {
      toast([error.isInDoubt ? "May not be saved: " : "Not saved: ", named(subject), `. ${error.message}`], { stays: true });
    }
    isSaving = false;
    view.classList.remove("saving");
  }

  async function set({ item }, mark) {
    const { changed, replaced = [] } = await put("marks", { user, item, mark });
    if (!changed) return [`Already ${STATES[mark]}`];
    const undo = async () => {
      const removed = await remove("marks", { user, item, mark });
      if (!removed.changed) return ["Changed elsewhere, so left as it is"];
      // A hide goes back last, since the others would clear it.
      for (const earlier of replaced) await put("marks", { user, item, mark: earlier });
      return ["Undone"];
    };
    return [capital(STATES[mark]), undo];
  }

  async function unset({ item }, mark) {
    const { changed } = await remove("marks", { user, item, mark });
    return changed ? [`No longer ${STATES[mark]}`, () => set({ item }, mark)] : [`Was not ${STATES[mark]}`];
  }

  const buttons = (subject) =>
    Object.entries(BUTTONS).map(([mark, verb]) => {
      const isOn = subject.marks?.includes(mark) ?? false;
      const toggle = () => save(subject, () => (isOn ? unset : set)(subject, mark));
      return iconButton(mark, `${verb} ${nameOf(subject)}`, toggle, isOn);
    });

  const list = panel({
    title: "Marks",
    empty: "None yet.",
    size: 6,
    fetch: (page) => get("marks", { user, ...page }),
    row: (marked) => {
      const onclick = () => save(marked, () => unset(marked, marked.mark));
      const undo = h("button", { class: "unfold", "aria-label": `Undo ${marked.mark} of ${nameOf(marked)}`, onclick }, "Undo");
      return row(marked, { note: capital(STATES[marked.mark]), actions: undo });
    },
  });
  return { buttons, list };
}
