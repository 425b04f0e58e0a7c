// Numbers and values in the words that people use.

const whole = new Intl.NumberFormat("en");

export const number = (value) => whole.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const score = (value) => String(Math.round(value * 1000) / 1000);

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const rounded = Math.round(seconds);
  const minutes = Math.floor(rounded / 60);
  return minutes < 60
    ? `${minutes} min ${rounded % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function money(dollars) {
  if (dollars > 0 && dollars < 0.0001) return "under $0.0001";
  return `$${dollars.toFixed(dollars >= 0.1 || !dollars ? 2 : 4)}`;
}

/** A value on one line. */
export function brief(value, longest = 120) {
  let text = String(value);
  if (value == null || value === "") text = "empty";
  else if (typeof value === "boolean") text = value ? "yes" : "no";
  else if (Array.isArray(value))
    text =
      value
        .slice(0, 20)
        .map((item) => brief(item, longest))
        .join(", ") || "empty";
  else if (typeof value === "object")
    text = Object.entries(value)
      .map(([key, item]) => `${key}: ${brief(item, longest)}`)
      .join(", ");
  const letters = [...text.slice(0, 2 * longest + 2)];
  return letters.length > longest ? `${letters.slice(0, longest).join("").trimEnd()}…` : text;
}

/**
 * What model calls used. A reused call was paid for by another run, so it counts as saved.
 * @param {import("./run.js").Effect[]} effects
 */
export function usageOf(effects) {
  const blank = () => ({ calls: 0, input: 0, output: 0, tokens: 0, cost: 0, unpriced: 0, seconds: 0 });
  const total = { ...blank(), saved: blank() };
  for (const { kind, ended } of effects) {
    const usage = kind === "model" && ended?.outcome?.usage;
    if (!usage) continue;
    const sum = ended.reused ? total.saved : total;
    sum.calls += 1;
    sum.input += usage.input_tokens;
    sum.output += usage.output_tokens;
    sum.tokens += usage.input_tokens + usage.output_tokens;
    sum.seconds += ended.seconds ?? 0;
    if (usage.cost == null) sum.unpriced += 1;
    else sum.cost += usage.cost;
  }
  return total;
}

export const tokenWords = ({ tokens }) => (tokens ? counted(tokens, "token") : "");
export const costWords = ({ cost, unpriced }) => (cost ? `${unpriced ? "at least " : ""}${money(cost)}` : "");

export function savedWords({ saved }) {
  if (!saved.calls) return "";
  const savings = [tokenWords(saved), costWords(saved)].filter(Boolean).join(" and ");
  return `${counted(saved.calls, "model call")} reused${savings && `, saving ${savings}`}`;
}
