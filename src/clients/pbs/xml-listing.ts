// What Torque's `qstat -x` prints. With no jobs, 2.5 prints nothing.
//
//   <Data><Job><Job_Id>1.node01</Job_Id><resources_used><mem>164920kb</mem></resources_used>...</Job></Data>
//
// Torque escapes < and &, but not the control characters that XML forbids. Each job is parsed alone.
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { messageOf } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";
import { ANY_VALUE_NAME, type Item } from "./attributes.js";
import { unexpected } from "./unexpected.js";

// oxlint-disable-next-line no-control-regex
const FORBIDDEN = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\ufffe\uffff]/g;
const UNWANTED = new RegExp(`<(?!(?:${ANY_VALUE_NAME})>)([\\w.]+)>[^<]*</\\1>`, "g");

function addChildren(attributes: Map<string, string>, parent: XmlElement, prefix: string): void {
  for (const child of parent.children) {
    if (!(child instanceof XmlElement)) continue;
    if (prefix === "" && child.children[0] instanceof XmlElement) addChildren(attributes, child, `${child.name}.`);
    else if (!attributes.has(prefix + child.name)) attributes.set(prefix + child.name, child.text);
  }
}

function itemOf(xml: string): Item {
  const attributes = new Map<string, string>();
  try {
    const { root } = parseXml(xml.replace(UNWANTED, "").replace(FORBIDDEN, "\ufffd"));
    if (root) addChildren(attributes, root, "");
    return { name: attributes.get("Job_Id") ?? "", attributes };
  } catch (error) {
    const [, name = ""] = /^<Job>\s*<Job_Id>([^<]*)/.exec(xml) ?? [];
    const [, state = ""] = /<job_state>(\w)</.exec(xml) ?? [];
    const problem = `its XML is not well formed: ${abbreviated(messageOf(error).split("\n")[0] ?? "", 120)}`;
    return { name, attributes: new Map([["job_state", state]]), problem };
  }
}

/** Yields each job. Throws REPLY_INVALID if the text is no listing or is cut off. */
export function* parseXmlListing(text: string): Generator<Item> {
  const whole = text.trim();
  if (whole === "") return;
  if (!/^(<\?xml[^>]*>\s*)?<Data\/?>/.test(whole) || !/<\/Data>$|<Data\/>$/.test(whole.slice(-8))) {
    throw unexpected("a whole XML listing", whole);
  }
  for (const part of whole.split("<Job>").slice(1)) {
    const end = part.lastIndexOf("</Job>");
    yield itemOf(`<Job>${end < 0 ? part : part.slice(0, end + "</Job>".length)}`);
  }
}
