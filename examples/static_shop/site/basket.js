// The shop's own script. It needs nothing from the service, so the shop works while that is down.

let basket = JSON.parse(localStorage.basket ?? "{}");

function show() {
  localStorage.basket = JSON.stringify(basket);
  document.querySelector("#count").textContent = Object.keys(basket).length;
  const list = document.querySelector("#basket");
  if (!list) return;
  const lines = Object.values(basket).map((textContent) =>
    Object.assign(document.createElement("li"), { textContent }),
  );
  list.replaceChildren(...lines);
  document.querySelector("also-liked").setAttribute("items", JSON.stringify(Object.keys(basket)));
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.add) basket[target.dataset.add] = target.dataset.title;
  else if (target.id === "empty") basket = {};
  else return;
  show();
});
show();
