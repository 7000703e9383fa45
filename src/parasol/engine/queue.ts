/** A first-in, first-out queue. `Array.shift`, and taking the first of a `Set`, both slow down as a queue grows. */
export class Queue<T> {
  #front: T[] = [];
  #back: T[] = [];

  push(item: T): void {
    this.#back.push(item);
  }

  pushFront(item: T): void {
    this.#front.push(item);
  }

  shift(): T | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.toReversed(), []];
    return this.#front.pop();
  }
}
