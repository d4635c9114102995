// Pan and zoom.

const canvas = document.getElementById("canvas");
const view = {x: 0, y: 0, scale: 1};
const READABLE_SCALE = 0.75;
const MARGIN = 24;

function moveView(change) {
  Object.assign(view, change);
  document.getElementById("world").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

function scaleToFit({width, height}) {
  return Math.min((canvas.clientWidth - 2 * MARGIN) / width, (canvas.clientHeight - 2 * MARGIN) / height);
}

// Centres `bounds`, or shows their top where they are too tall.
function showBounds({x, y, width, height}, scale) {
  moveView({
    scale,
    x: canvas.clientWidth / 2 - (x + width / 2) * scale,
    y: Math.max(2 * MARGIN, (canvas.clientHeight - height * scale) / 2) - y * scale,
  });
}

function fitBounds(bounds, leastScale = 0) {
  showBounds(bounds, Math.max(leastScale, Math.min(1.1, scaleToFit(bounds))));
}

function isInView({x, y, width, height}) {
  const [left, top] = [view.x + x * view.scale, view.y + y * view.scale];
  return left >= 0 && top >= 0 && left + width * view.scale <= canvas.clientWidth &&
      top + height * view.scale <= canvas.clientHeight;
}

function zoomAt(x, y, factor) {
  const scale = Math.max(0.01, Math.min(4, view.scale * factor));
  const growth = scale / view.scale;
  moveView({scale, x: x - (x - view.x) * growth, y: y - (y - view.y) * growth});
}

// `onClick` gets the element under a press that did not become a drag.
function listenToPointer(onClick) {
  const DRAG_DISTANCE = 4;
  let press = null;
  canvas.addEventListener("pointerdown", event => {
    if (event.button !== 0) return;
    press = {event, x: view.x, y: view.y, target: event.target, isDrag: false};
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", event => {
    if (!press) return;
    const [dx, dy] = [event.clientX - press.event.clientX, event.clientY - press.event.clientY];
    press.isDrag ||= Math.hypot(dx, dy) > DRAG_DISTANCE;
    if (press.isDrag) moveView({x: press.x + dx, y: press.y + dy});
  });
  canvas.addEventListener("pointerup", () => {
    if (press && !press.isDrag) onClick(press.target);
    press = null;
  });
  canvas.addEventListener("pointercancel", () => press = null);
  canvas.addEventListener("wheel", event => {
    event.preventDefault();
    const {left, top} = canvas.getBoundingClientRect();
    zoomAt(event.clientX - left, event.clientY - top, Math.exp(-event.deltaY / 500));
  }, {passive: false});
}

