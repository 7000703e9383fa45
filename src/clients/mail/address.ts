// These allow far less than RFC 5322 does, so that no address can be read as an option, a pipe, a file or a second
// header.
const NAME = /^\w[\w+'=-]*(\.[\w+'=-]+)*$/;
const DOMAIN = /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/i;

/** Says whether the text can be a user's name, which is also the part of an address before the @. */
export function isLocalName(text: string): boolean {
  return text.length <= 64 && NAME.test(text);
}

export function isDomain(text: string): boolean {
  return text.length <= 253 && DOMAIN.test(text);
}

export function isAddress(text: string): boolean {
  const at = text.indexOf("@");
  return at > 0 && isLocalName(text.slice(0, at)) && isDomain(text.slice(at + 1));
}

/** Says whether the text is an address, or a name such as "root" for the mail system to complete. */
export function isMailbox(text: string): boolean {
  return isAddress(text) || isLocalName(text);
}
