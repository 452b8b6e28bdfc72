// A clip's moving picture: the copy inside the page, else one beside it, else the dataset's own file.

const NO_FOOTAGE =
  "This clip is not inside the report, and its video is out of reach or of a kind that this browser cannot play. " +
  "To play every clip, run “snakemake playable” and keep the folder “playable” beside the report.";

/** A silent video that loops over the clip, and waits `share` of the way through it. */
function footage(clip, { share = 0.5, onfound = () => {}, onmissing = (video) => video.replaceWith(element("i.blank")) } = {}) {
  const sources = [...clip.sources];
  const video = element("video", { playsinline: "", loop: "", preload: "metadata", "aria-label": clip.id });
  let source;
  const tryNext = () => ((source = sources.shift()) ? (video.src = source.address) : onmissing(video));
  const span = () => [source.start ?? 0, Math.min(source.end ?? Infinity, video.duration)];
  video.muted = true;
  video.onerror = tryNext;
  video.onloadedmetadata = () => {
    if (!video.videoWidth) return tryNext(); // The browser can decode its sound alone.
    const [start, end] = span();
    video.currentTime = start + share * (end - start);
    onfound(video);
  };
  video.ontimeupdate = () => {
    if (!source || video.paused) return;
    const [start, end] = span();
    if (video.currentTime < start - 0.1 || video.currentTime > end) video.currentTime = start;
  };
  tryNext();
  return video;
}

/** It is no fault if the video is paused or replaced before it starts. */
const play = (video) => video.play().catch(() => {});

function player(clip, onfound) {
  const caption = element("figcaption", clip.speed >= 1.05 && `At ${clip.speed.toFixed(1)} times its speed`);
  const video = footage(clip, {
    share: 0,
    onfound() {
      video.controls = true;
      if (!matchMedia("(prefers-reduced-motion)").matches) play(video);
      onfound();
    },
    onmissing() {
      video.remove();
      caption.textContent = clip.problem || NO_FOOTAGE;
    },
  });
  return element("figure", video, caption);
}

function stills(clip) {
  const frames = [1, 3, 5, 7].map((eighths) => footage(clip, { share: eighths / 8 }));
  return element("div.strips", element("figure", element("figcaption", "Frames"), element("div.strip", frames)));
}
