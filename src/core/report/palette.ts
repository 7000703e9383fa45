export { type Palette, palette } from "./terminal.js";
