// A pane for each run: a kernel's totals, its source shaded by cost, and the pictures of the chosen line and warp.

// The counter, its label, and 1 if more is better or -1 if less is.
const TOTALS = [
  ["instructions", "instructions", -1], ["active_lanes_per_instruction", "active lanes", 1],
  ["divergent_branches", "divergent branches", -1], ["sectors", "global sectors", -1],
  ["sectors_per_request", "sectors a request", -1], ["bank_conflicts", "bank conflicts", -1],
  ["atomic_conflicts", "atomic conflicts", -1], ["barriers", "barriers", -1],
  ["arithmetic_intensity", "operations a byte", 1],
];
const MIX = ["integer", "half", "float", "double", "conversion", "memory", "control", "sub_group"];
const SHADES = ["cost", "waste", "instructions", "divergent_branches", "excess_sectors", "bank_conflicts", "atomic_conflicts"];
// Lines further than this from any that ran are left out.
const CONTEXT = 4;

const spaced = name => name.replaceAll("_", " ");
const greatest = (items, measure) => items.reduce((best, item) => (measure(item) > measure(best) ? item : best), items[0]);

function chooser(kind, label, options, chosen, choose) {
  const select = html("select", { class: kind }, options.map(option => html("option", {}, option)));
  select.selectedIndex = chosen;
  select.onchange = () => choose(select.selectedIndex);
  return html("label", {}, `${label} `, select);
}

function totals({ counters }, earlier) {
  const change = (name, sign) => {
    const [now, before] = [counters[name], earlier?.counters[name]];
    if (before == null || now == before) return null;
    const text = before == 0 ? "was 0" : `${now > before ? "+" : "−"}${Math.round(Math.abs(now / before - 1) * 100)}%`;
    return html("small", { class: (now - before) * sign > 0 ? "better" : "worse" }, text);
  };
  const shares = MIX.map(kind => [spaced(kind), (100 * counters[`${kind}_instructions`]) / counters.instructions]);
  return [
    html("dl", { class: "totals" }, TOTALS.map(([name, label, sign]) =>
      html("div", {}, html("dt", {}, label), html("dd", {}, figure(counters[name]), change(name, sign))))),
    html("div", { class: "mix" }, shares.filter(([, share]) => share > 0).map(([kind, share]) => {
      const text = `${kind} ${Math.round(share)}%`;
      return html("span", { style: `width: ${share}%`, title: `instructions: ${text}` }, text);
    })),
  ];
}

class Pane {
  constructor(report, title) {
    this.report = report;
    this.title = title;
    this.shade = "cost";
    this.element = html("section", { class: "run" });
    this.choose(greatest(report.kernels, kernel => kernel.counters.cost));
  }

  choose(kernel) {
    this.kernel = kernel;
    this.line = kernel && greatest(kernel.lines, line => line.counters.waste + line.counters.cost / kernel.counters.cost);
    this.warp = kernel && greatest(kernel.warps, warp => warp.steps.length);
  }

  // `earlier` is the kernel that the totals are compared with.
  draw(earlier) {
    const { kernel, report: { kernels } } = this;
    if (!kernel) return this.element.replaceChildren(html("h2", {}, this.title), "The program launched no kernel.");
    const [listing, details, lanes] = ["source", "details", "warp"].map(kind => html("div", { class: kind }));
    const shade = index => { this.shade = SHADES[index]; this.drawSource(listing, details); };
    const trace = index => { this.warp = kernel.warps[index]; lanes.replaceChildren(lanesPicture(this.warp, kernel.warp_size)); };
    const warps = kernel.warps.map(warp => `${warp.warp} (group ${warp.group.join(", ")}; warp ${warp.index_in_group})`);
    this.element.replaceChildren();
    fill(this.element, {}, [
      html("div", { class: "bar" }, this.title && html("h2", {}, this.title),
        chooser("kernels", "Kernel", kernels.map(kernel => kernel.title), kernels.indexOf(kernel), index => show(this, kernels[index])),
        html("p", { class: "note" }, `launches: ${figure(kernel.launches)}; warps of ${kernel.warp_size}`)),
      totals(kernel, earlier),
      html("div", { class: "views" },
        html("div", {},
          html("div", { class: "bar" }, html("h2", {}, "Source"),
            chooser("shades", "shaded by", SHADES.map(spaced), SHADES.indexOf(this.shade), shade)),
          listing),
        html("div", {}, details,
          html("div", { class: "bar" }, html("h2", {}, "Active lanes"),
            this.warp ? chooser("warps", "of warp", warps, kernel.warps.indexOf(this.warp), trace) : "No warp was recorded."),
          lanes)),
    ]);
    this.drawSource(listing, details);
    this.drawDetails(details);
    if (this.warp) trace(kernel.warps.indexOf(this.warp));
  }

  drawSource(listing, details) {
    const most = greatest(this.kernel.lines, line => line.counters[this.shade])?.counters[this.shade] || 1;
    const cells = (tag, ...texts) => texts.map(text => html(tag, {}, text));
    const plain = (number, text) => html("tr", {}, cells("td", number, "", "", text));
    const counted = (line, text) => {
      const { [this.shade]: value, active_lanes_per_instruction: lanes } = line.counters;
      const row = html("tr", { class: "counted", tabindex: 0, style: `--heat: ${Math.sqrt(value / most)}` },
        cells("td", line.line || "", figure(value), lanes.toFixed(1), text));
      row.classList.toggle("chosen", line == this.line);
      row.onclick = row.onfocus = () => {
        listing.querySelector(".chosen")?.classList.remove("chosen");
        row.classList.add("chosen");
        this.line = line;
        this.drawDetails(details);
      };
      return row;
    };
    const rows = [...new Set(this.kernel.lines.map(line => line.file))].map(file => {
      const lines = this.kernel.lines.filter(line => line.file == file), text = this.report.sources[lines[0].source]?.trimEnd().split("\n") ?? [];
      const byNumber = new Map(lines.map(line => [line.line, line]));
      const near = ({ line }) => Array.from({ length: 2 * CONTEXT + 1 }, (_, step) => line - CONTEXT + step);
      const shown = [...new Set(lines.flatMap(near))].filter(number => byNumber.has(number) || text[number - 1] != null);
      return [
        html("tr", {}, cells("th", "line", spaced(this.shade), "lanes", file || "without lines; compile with -g")),
        shown.map((number, index) => [
          index > 0 && shown[index - 1] != number - 1 ? plain("⋮", "") : null,
          byNumber.has(number) ? counted(byNumber.get(number), text[number - 1] ?? "") : plain(number, text[number - 1]),
        ]),
      ];
    });
    listing.replaceChildren(html("table", {}, rows));
    const chosen = listing.querySelector(".chosen");
    if (chosen) listing.scrollTop = chosen.offsetTop - listing.clientHeight / 2;
  }

  drawDetails(details) {
    const { line } = this;
    if (!line) return;
    const isBroadcast = !line.accesses.length && line.counters.requests > 0;
    details.replaceChildren(html("div", {},
      html("h2", {}, line.line ? `Line ${line.line}` : "The whole kernel"),
      line.findings.map(finding => html("p", { class: "finding" }, finding)),
      line.findings.length ? null : html("p", { class: "note" }, "Nothing stands out on this line."),
      isBroadcast ? html("p", { class: "note" }, "All active lanes use one address.") : null,
      line.accesses.map(accessPicture)));
  }
}

// The other run follows to the kernel of the same name.
function show(pane, kernel) {
  pane.choose(kernel);
  for (const other of panes.filter(other => other != pane)) {
    const namesake = other.report.kernels.find(own => own.name == kernel?.name);
    if (namesake) other.choose(namesake);
  }
  panes.forEach((each, index) => each.draw(panes[index - 1]?.kernel));
}

const [report, earlier] = JSON.parse(document.getElementById("reports").textContent);
const panes = earlier ? [new Pane(earlier, "Earlier run"), new Pane(report, "This run")] : [new Pane(report, null)];
fill(document.querySelector("main"), {}, panes.map(pane => pane.element));
show(panes.at(-1), panes.at(-1).kernel);
