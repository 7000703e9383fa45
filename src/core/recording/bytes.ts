// The fields that binary blocks are made of. Counts go up to 2^53, so there are no bitwise operators here.

export class ByteWriter {
  #bytes = Buffer.allocUnsafe(256);
  #length = 0;

  /** Writes a whole number from 0 up: seven bits a byte, low bits first. */
  count(value: number): void {
    this.#reserve(10);
    const bytes = this.#bytes;
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[this.#length++] = 128 + (rest % 128);
    bytes[this.#length++] = rest;
  }

  /** A count of 0, 1, 2, 3, ... stands for 0, -1, 1, -2, ... */
  change(value: number): void {
    this.count(value < 0 ? -2 * value - 1 : 2 * value);
  }

  /** A count of 0 stands for null, and any other for one less. */
  optional(value: number | null): void {
    this.count(value === null ? 0 : value + 1);
  }

  float(value: number): void {
    this.#reserve(8);
    this.#length = this.#bytes.writeDoubleLE(value, this.#length);
  }

  /** Writes the length of the bytes, and then the bytes. */
  nested(bytes: Uint8Array): void {
    this.count(bytes.length);
    this.#reserve(bytes.length);
    this.#bytes.set(bytes, this.#length);
    this.#length += bytes.length;
  }

  finish(): Buffer {
    return this.#bytes.subarray(0, this.#length);
  }

  #reserve(size: number): void {
    if (this.#length + size <= this.#bytes.length) return;
    const larger = Buffer.allocUnsafe(2 * (this.#length + size));
    this.#bytes.copy(larger, 0, 0, this.#length);
    this.#bytes = larger;
  }
}

/** Throws a RangeError if the bytes run out or make no sense. */
export class ByteReader {
  readonly #bytes: Buffer;
  #offset = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get remaining(): number {
    return this.#bytes.length - this.#offset;
  }

  count(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 64; scale *= 128) {
      const byte = this.#bytes[this.#offset++];
      if (byte === undefined) break;
      if (byte < 128) return value + byte * scale;
      value += (byte - 128) * scale;
    }
    throw new RangeError("a number is cut short or too long");
  }

  change(): number {
    const count = this.count();
    return count % 2 === 0 ? count / 2 : -(count + 1) / 2;
  }

  optional(): number | null {
    const count = this.count();
    return count === 0 ? null : count - 1;
  }

  /** Every float in a recording is an amount. Seconds and joules stay below the default bound. */
  float(bound = 1e15): number {
    const value = this.#bytes.readDoubleLE(this.#offset);
    this.#offset += 8;
    if (value >= 0 && value < bound) return value;
    throw new RangeError(`${value} is no amount that can be measured`);
  }

  nested(): Buffer {
    const length = this.count();
    if (length > this.remaining) throw new RangeError("a field is cut short");
    this.#offset += length;
    return this.#bytes.subarray(this.#offset - length, this.#offset);
  }
}
