export type Id = string | number;
export type Scalar = string | number | boolean | null;
export type Fields = Record<string, Scalar | Scalar[]>;
export type Mark = "like" | "dislike" | "hide" | "bookmark";

export class ServiceError extends Error {
  constructor(message: string, status: number, field?: string, retryAfter?: number);
  /** The HTTP status, or 0 if the service itself gave no answer. */
  status: number;
  /** The field of the request that was wrong. */
  field: string | undefined;
  /** Seconds to wait, if the service said so. */
  retryAfter: number | undefined;
  /** Whether the same request may work later. */
  readonly isTemporary: boolean;
}

export interface Options<Event> {
  /** Milliseconds to wait for an answer. By default 5,000 for a visitor and 30,000 with a key. */
  timeout?: number;
  /** Told of a fault that no call throws, with any events given up. By default it warns. */
  onError?(error: Error, events: Event[]): void;
}

export interface Recorder<Event> {
  /** Queue an event. True once the service has it, false if it was given up. It never rejects. */
  record(event: Event): Promise<boolean>;
  /** Send what is queued now. True if the service has it all. */
  flush(): Promise<boolean>;
}

export interface VisitorEvent {
  item: Id;
  /** By default `view`. */
  type?: "view" | "click" | Mark;
  /** The `id` of the shelf that showed the item. */
  recommendation?: string;
  /** Made up if it is left out, so that a retry counts once. */
  id?: Id;
}

export interface VisitorOptions extends Options<VisitorEvent> {
  /** A signed token, or a function that gets a fresh one. With none, the visitor is a guest. */
  token?: string | null | (() => string | null | Promise<string | null>);
  /** Hand a guest's token to your server once they have logged in. Throw if that failed. */
  merge?(guestToken: string): unknown;
  /** Where a guest's token is kept. By default `localStorage`; null for this page alone. */
  storage?: Pick<Storage, "getItem" | "setItem" | "removeItem"> | null;
}

export interface ShelfRequest {
  /** What the page is about, or the cart. */
  items?: Id | Id[];
  exclude?: Id[];
  /** What each `:name` in the shelf's conditions stands for. */
  values?: Fields;
}

export interface ShelfItem {
  item: Id;
  title: string | null;
  /** The shelf's public fields. */
  fields: Fields;
}

export interface Shelf {
  name: string;
  /** Give it as an event's `recommendation`, and the event is credited to this list. */
  id?: string;
  title?: string;
  /** How many of the results only fill it up. */
  fallbacks: number;
  results: ShelfItem[];
}

export interface Visitor extends Recorder<VisitorEvent> {
  shelf(name: string, request?: ShelfRequest): Promise<Shelf>;
  /** In order, with no item twice. */
  shelves(names: string[], request?: ShelfRequest): Promise<Shelf[]>;
  mark(item: Id, mark: Mark): Promise<{ changed: number; replaced?: Mark[] }>;
  unmark(item: Id, mark: Mark): Promise<{ changed: number }>;
  marks(request?: { mark?: Mark; n?: number; offset?: number }): Promise<{
    results: { item: string; mark: Mark; title?: string }[];
    total: number;
  }>;
  /** The token of the guest that this browser has been, if any. */
  guestToken(): string | null;
}

export interface ServerEvent {
  user?: Id;
  item: Id;
  type?: string;
  value?: number;
  /** ISO 8601, or seconds since 1970. By default now. */
  time?: string | number | Date;
  basket?: Id;
  position?: number;
  revenue?: number;
  recommendation?: string;
  /** Made up if it is left out, so that a retry counts once. */
  id?: Id;
}

export interface ServerOptions extends Options<ServerEvent> {
  key?: string;
}

export interface Row {
  item?: Id;
  user?: Id;
  score: number;
  source?: string;
  title?: string | null;
  fields?: Fields;
  because?: ({ score: number } & Record<string, unknown>)[];
}

export interface Answer {
  results: Row[];
  /** A shelf's, to give as an event's `recommendation`. */
  id?: string;
  skipped?: Id[];
}

export interface Service extends Recorder<ServerEvent> {
  /** Any question that gives a list, by its name in Python or its route, such as `up_next`. */
  ask<Reply = Answer>(question: string, parameters?: object): Promise<Reply>;
  /** Any route, by its path after `/v1/`. The fields go in the query or the body, as it needs. */
  request<Reply = any>(
    method: "GET" | "POST" | "PUT" | "DELETE",
    path: string,
    fields?: object,
  ): Promise<Reply>;
}

/** For a server, with a key. */
export function connect(url: string | URL, options?: ServerOptions): Service;

/** For one person, with a token. */
export function connectVisitor(url: string | URL, options?: VisitorOptions): Visitor;

/** The visitor that the page's elements use. Options replace it, and the elements load again. */
export function pageVisitor(options?: VisitorOptions & { url?: string | URL }): Visitor;

declare global {
  interface HTMLElementEventMap {
    "also-liked-load": CustomEvent<Shelf | null>;
  }
}
