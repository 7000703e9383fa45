export { alignColumns } from "./terminal.js";
