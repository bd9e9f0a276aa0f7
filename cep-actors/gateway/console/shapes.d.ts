// What the gateway answers, as far as the page reads it. /openapi.json describes all of it.

export type Fields = Record<string, unknown>;

export interface Query {
  name: string;
  type: string;
  deadline: number | null;
  text: string;
}

export interface GraphNode {
  id: number | string;
  kind: "input" | "clause" | "query";
  label: string;
  facts: [string, string][];
  received: number;
  emitted: number;
  holding: number;
  refused: number;
  column: number;
  row: number;
}

export interface Graph {
  name: string;
  deadline: number | null;
  matches: number;
  missed: number;
  response: {
    count: number;
    mean: number | null;
    worst: number | null;
    buckets: { up_to: number | null; count: number }[];
  };
  nodes: GraphNode[];
  edges: { from: GraphNode["id"]; to: GraphNode["id"]; role: "plain" | "negated" | "on" | "off" }[];
}

export interface OpenWindow {
  query: string;
  clause: string;
  start: string;
  end: string | null;
  key: Fields | null;
}

export interface Windows {
  /** Null while a clock that follows the events has seen none. */
  now: string | null;
  total: number;
  windows: OpenWindow[];
}

export interface Diagnostic {
  severity: "error" | "warning";
  message: string;
  help: string | null;
  line: number | null;
  column: number | null;
  from: number | null;
  to: number | null;
}

export interface Check {
  name: string | null;
  ok: boolean;
  diagnostics: Diagnostic[];
}

export interface Cause {
  label: string;
  start: string;
  end: string;
  fields: Fields | null;
  children: Cause[];
  /** How many more children there were. */
  omitted: number;
}

export interface Why {
  text: string;
  tree: Cause;
  certain: boolean;
}

export interface ArchivedType {
  type: string;
  kind: "event" | "match";
  first: string;
  last: string;
  numeric: string[];
}

export interface Analysis {
  board: string;
  ok: boolean;
  ram: number | null;
  queries: { name: string; deadline: number | null; bound: number | null; ok: boolean }[];
  text: string;
}

export interface SensorNode {
  name: string;
  up: boolean;
  why: string | null;
  last_heard: string | null;
  last: Fields | null;
  health: Record<string, number> | null;
  queries: string[];
  analysis: Analysis | null;
}

export interface Sensor {
  name: string;
  driver: string;
  readable: boolean;
  writable: boolean;
  unit: string | null;
  up: boolean;
  why: string | null;
  value: unknown;
  time: string | null;
  fresh: boolean;
}

export interface House {
  mode: string;
  siren: boolean;
  rooms: { name: string; devices: { name: string; state: string; active: boolean }[] }[];
  actions: { id: string; label: string }[];
}

export interface Health {
  status: "ok" | "degraded";
  connectors?: Record<string, string>;
}

/** One tab of the page. It is built once, so that it keeps what was typed into it. */
export interface View {
  element: HTMLElement;
  /** Starts its requests, which end with `signal`. `name` is what follows it in the address. */
  show(signal: AbortSignal, name: string): void;
}
