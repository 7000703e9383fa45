// Where Ansible looks for callbacks. The variable replaces the setting in ansible.cfg, and does not add
// to it, so to add a folder one has to know what Ansible would have used.
//
//   [defaults]
//   callback_plugins = ./plugins:~/more  ; a comment
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

export const CALLBACK_PATH_VARIABLE = "ANSIBLE_CALLBACK_PLUGINS";

function readOrNull(file: string): string | null {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return null;
  }
}

/** The first of these that can be read is the only one used. */
function configFiles(env: NodeJS.ProcessEnv, cwd: string): string[] {
  const home = env.HOME ?? homedir();
  const named = env.ANSIBLE_CONFIG && resolve(cwd, env.ANSIBLE_CONFIG.replace(/^~(?=\/|$)/, home));
  const isWritableByAll = (statSync(cwd).mode & 0o002) !== 0;
  return [
    ...(named ? [named, join(named, "ansible.cfg")] : []),
    ...(isWritableByAll ? [] : [join(cwd, "ansible.cfg")]),
    join(home, ".ansible.cfg"),
    "/etc/ansible/ansible.cfg",
  ];
}

function parseDefaults(ini: string): Map<string, string> {
  const settings = new Map<string, string>();
  let section = "";
  for (const line of ini.split("\n").map((text) => text.replace(/(^|\s);.*/s, "").trim())) {
    section = /^\[(.*)\]/.exec(line)?.[1] ?? section;
    const [, key, value = ""] = /^(\w+)\s*[=:]\s*(.*)$/.exec(line) ?? [];
    if (key && section === "defaults") settings.set(key.toLowerCase(), value.replace(/^(["'])(.*)\1$/, "$2"));
  }
  return settings;
}

/** The folders that Ansible would search, in the form of the variable. It expands ~ and $NAME itself. */
export function callbackPath(env: NodeJS.ProcessEnv, cwd: string): string {
  const given = env[CALLBACK_PATH_VARIABLE];
  if (given) return given;
  const file = configFiles(env, cwd).find((each) => readOrNull(each) !== null) ?? "";
  const settings = parseDefaults(readOrNull(file) ?? "");
  const home = env.ANSIBLE_HOME ?? settings.get("home") ?? "~/.ansible";
  const path = settings.get("callback_plugins") ?? `${home}/plugins/callback:/usr/share/ansible/plugins/callback`;
  const folders = path.split(":").map((folder) => folder.replace("{{CWD}}", cwd));
  return folders.map((folder) => (/^[~$]/.test(folder) ? folder : resolve(dirname(file), folder))).join(":");
}
