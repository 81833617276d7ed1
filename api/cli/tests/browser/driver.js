// Added to a page under test. Uses it as a person would, and leaves what it saw in the document.
addEventListener("load", () => {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const rectangles = () => {
    let count = 0;
    pen.fillRect = () => count++;
    draw();
    return count;
  };
  const at = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { clientX: left + xOf((event.start + event.end) / 2), clientY: top + yOf(event.row) + BAR / 2 };
  };
  const seen = { summary: texts("#summary")[0], path: texts("#path button"), rectangles: rectangles(), clicks: {} };

  for (const event of events.slice(0, 20)) {
    canvas.dispatchEvent(new MouseEvent("click", at(event)));
    seen.clicks[texts("#details h2")] = { reason: texts("#reason")[0], after: texts("#after button"), facts: texts("#details li") };
  }
  byId("search").value = "RIGHT";
  byId("search").dispatchEvent(new Event("input"));
  byId("search").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  seen.search = texts("#matches, #details h2");
  const before = view.width;
  canvas.dispatchEvent(new WheelEvent("wheel", { ...at(selected), deltaY: -400 }));
  seen.zoom = before / view.width;
  seen.images = document.images.length;
  document.documentElement.textContent = JSON.stringify(seen).replace(/[<>&]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`);
});
