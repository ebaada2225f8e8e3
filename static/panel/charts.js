// Drawn with the Chart.js that Unfold ships.
(() => {
  const GREEN = "#45a68c", AMBER = "#e5a63b", GRID = "#8884", TEXT = "#7d8492";
  const readJson = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
  Object.assign(Chart.defaults, { color: TEXT, animation: false, maintainAspectRatio: false });
  Chart.defaults.font.family = "Inter, sans-serif";
  Chart.defaults.plugins.legend.display = false;

  function drawBarChart(canvas, labels, dataset, x, options = {}, plugins = []) {
    const y = { border: { display: false }, grid: { color: GRID, drawTicks: false }, ticks: { maxTicksLimit: 4, precision: 0, padding: 6 } };
    return new Chart(canvas, {
      type: "bar",
      data: { labels, datasets: [{ borderRadius: 2, categoryPercentage: 0.95, ...dataset }] },
      options: { interaction: { mode: "index", intersect: false }, scales: { x: { grid: { display: false }, ...x }, y }, ...options },
      plugins,
    });
  }

  function drawDailyCharts(activity) {
    for (const canvas of document.querySelectorAll("[data-daily]")) {
      const dataset = { label: canvas.dataset.daily, data: activity[canvas.dataset.daily], backgroundColor: GREEN };
      drawBarChart(canvas, activity.days, dataset, { ticks: { maxTicksLimit: 4, maxRotation: 0 } });
    }
  }

  function drawDwellHistogram({ edges, visits, automatic }) {
    const canvas = document.getElementById("dwell-histogram");
    const { threshold: field, preset } = canvas.closest("form").elements;
    const getThreshold = () => Number(field.value) || automatic[preset.value];
    const getBinWidth = (index) => (edges[index + 1] ?? Infinity) - edges[index];
    const getRatioBelow = (index) => Math.min(Math.max((getThreshold() - edges[index]) / getBinWidth(index), 0), 1);
    const getBarWidth = ({ chartArea }) => chartArea.width / edges.length;

    const thresholdPlugin = {
      id: "threshold",
      afterDatasetsDraw(chart) {
        const { ctx, chartArea: { left, top, bottom } } = chart;
        const x = left + getBarWidth(chart) * edges.reduce((sum, _, index) => sum + getRatioBelow(index), 0);
        ctx.save();
        ctx.fillStyle = getComputedStyle(field).color;
        ctx.fillRect(x - 1, top - 4, 2, bottom - top + 4);
        Object.assign(ctx, { font: "600 12px Inter", textAlign: "center" }).fillText(`${getThreshold()} s`, x, top - 10);
        ctx.restore();
      },
    };

    function setThresholdFromClick({ x }, _, chart) {
      const position = Math.min(Math.max((x - chart.chartArea.left) / getBarWidth(chart), 0.5), edges.length - 1.001);
      const index = Math.floor(position);
      field.value = Math.round(edges[index] + (position - index) * getBinWidth(index));
      // Defer the update until Chart.js has finished handling this event.
      setTimeout(updateChart);
    }

    const labels = edges.map((low, index) => (edges[index + 1] ? `${low}–${edges[index + 1]}` : `${low}+`));
    const dataset = { label: "visits", data: visits, backgroundColor: ({ index }) => (getRatioBelow(index) > 0.5 ? AMBER : GREEN) };
    const x = { title: { display: true, text: "Seconds of reading" }, ticks: { maxRotation: 0, autoSkipPadding: 12 } };
    const chart = drawBarChart(canvas, labels, dataset, x, { layout: { padding: { top: 24 } }, onClick: setThresholdFromClick }, [thresholdPlugin]);

    function updateChart() {
      const total = visits.reduce((sum, count) => sum + count);
      const countBelow = visits.reduce((sum, count, index) => sum + count * getRatioBelow(index), 0);
      field.placeholder = `auto: ${automatic[preset.value]}`;
      document.getElementById("threshold-summary").textContent =
        `About ${Math.round((100 * countBelow) / total)}% were shorter than the threshold.`;
      chart.update();
    }
    field.form.addEventListener("input", updateChart);
    updateChart();
  }

  if (readJson("activity")) drawDailyCharts(readJson("activity"));
  if (readJson("histogram")) drawDwellHistogram(readJson("histogram"));
})();
