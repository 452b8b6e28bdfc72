"""GFN's equations for one clip and one caption, a vector at a time, on a model's weights."""

import torch

from posvc.models.gfn.pos import END
from posvc.text.vocabulary import BOS, EOS


class Equations:
    def __init__(self, model):
        self.weights = dict(model.state_dict(keep_vars=True))

    def affine(self, name, x):
        return self.weights[f"{name}.weight"] @ x + self.weights.get(f"{name}.bias", 0)

    def lstm(self, name, x, h, z, layer=""):
        w = {key: self.weights[f"{name}.{key}{layer}"] for key in LSTM_KEYS}
        gates = w["weight_ih"] @ x + w["bias_ih"] + w["weight_hh"] @ h + w["bias_hh"]
        enter, forget, content, leave = gates.chunk(4)
        z = forget.sigmoid() * z + enter.sigmoid() * content.tanh()
        return leave.sigmoid() * z.tanh(), z

    def gating(self, name, x, y):
        """Eq. 3."""
        return self.affine(f"{name}.gate", x).clamp(min=0) * y + y

    def temporal(self, name, vectors, steps):
        """Eq. 1, on a stream that is padded with zero vectors."""
        w = {key: self.weights[f"{name}.norm.{key}"] for key in NORM_KEYS}
        h = z = torch.zeros(len(w["bias"]))
        states = []
        for i in range(steps):
            r = torch.tensor(vectors[i]) if i < len(vectors) else torch.zeros(vectors.shape[1])
            r = self.affine(f"{name}.embed", r)
            r = (r - w["running_mean"]) / (w["running_var"] + 1e-5).sqrt() * w["weight"] + w["bias"]
            h, z = self.lstm(f"{name}.lstm", r.clamp(min=0), h, z, "_l0")
            states.append(h)
        return states

    def fused(self, name, clip):
        """Eq. 2 and 4."""
        steps = max(map(len, clip))
        content = self.temporal(f"{name}.streams.0", clip[0], steps)
        motion = self.temporal(f"{name}.streams.1", clip[1], steps)
        xs = []
        for h_r, h_f in zip(content, motion, strict=True):
            r = self.gating(f"{name}.join.content", h_f, h_r)
            f = self.gating(f"{name}.join.motion", h_r, h_f)
            xs.append(self.affine(f"{name}.fuse", torch.cat([r, f])).clamp(min=0))
        return xs

    def attend(self, name, xs, h):
        """Eq. 6 and 7, or 10."""
        query = self.affine(f"{name}.query", h)
        e = [
            self.affine(f"{name}.score", (query + self.affine(f"{name}.key", x)).tanh()) for x in xs
        ]
        alpha = torch.cat(e).exp() / torch.cat(e).exp().sum()
        return sum(a * x for a, x in zip(alpha, xs, strict=True)), alpha

    def pos(self, clip, given=()):
        """Eq. 5, greedy after the `given` tags: the tags, each step's log P, and psi."""
        xs = self.fused("pos.encoder", clip)
        h, z = self.affine("pos.first_state", sum(xs) / len(xs)).chunk(2)
        tags, log_probs = [END], []
        for t in range(29):
            phi, _ = self.attend("pos.lstm", xs, h)
            embedded = self.weights["pos.embed.weight"][tags[-1]]
            h, z = self.lstm("pos.lstm.cell", torch.cat([embedded, phi]), h, z)
            log_probs.append(self.affine("pos.output", h).log_softmax(0))
            best = int(log_probs[-1][: None if t else END].argmax())
            tags.append(given[t] if t < len(given) else best)
            if tags[-1] == END:
                break
        return tags[1:-1], torch.stack(log_probs), h.detach()

    def describe(self, clip, words, psi):
        """Eq. 8-10: log P (words + 1, W) and beta (words + 1, steps)."""
        xs = self.fused("encoder", clip)
        h1, z1, h2, z2 = self.affine("description.first_state", sum(xs) / len(xs)).chunk(4)
        log_probs, betas = [], []
        for previous in [BOS, *words]:
            x = self.weights["description.embed.weight"][previous]
            if psi is not None:
                x = torch.cat([x, self.gating("description.gating", x, psi)])
            phi, beta = self.attend("description.second", xs, torch.cat([h1, h2]))
            h1, z1 = self.lstm("description.first", x, h1, z1, "_l0")
            h2, z2 = self.lstm("description.second.cell", torch.cat([h1, phi]), h2, z2)
            log_probs.append(self.affine("description.output", h2).log_softmax(0))
            betas.append(beta)
        return torch.stack(log_probs), torch.stack(betas)

    def caption_loss(self, clip, words):
        """One term of Eq. 13."""
        log_probs, _ = self.describe(clip, words, self.pos(clip)[2])
        return -sum(log_probs[t, word] for t, word in enumerate([*words, EOS]))


LSTM_KEYS = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
NORM_KEYS = ("weight", "bias", "running_mean", "running_var")
