// Follows a forecast while it is worked out. A finished one holds still.
import { announce } from "./dom.js";
import { refresh } from "./live.js";

const POLL_MS = 500;

if (document.getElementById("working")) {
  while (document.getElementById("working")) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    await refresh({ asked: true });
  }
  if (document.getElementById("outlook")) announce("The forecast is ready.");
}
