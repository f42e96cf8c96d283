"""CEMRAG's Eq. 1 for many images at once: minimise |C'w - v|^2 + 2 lambda |w|_1 over w >= 0.

With G = CC' and b = Cv - lambda, w is optimal exactly where the residual correlation b - Gw is zero on the concepts
in use and at most zero on the others. Once those concepts are known, w is one small linear solve. So a few ADMM steps
guess them, block pivoting mends the guess, and Lawson and Hanson's slower but certain descent takes any image left.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

TOLERANCE = 1e-9
# Keeps the systems solvable where concepts coincide or outnumber the dimensions.
RIDGE = 1e-10
ADMM_STEPS = 14
ADMM_PENALTY = 1.0
ADMM_RELAXATION = 1.8
PIVOTS = 20
DESCENTS_PER_CONCEPT = 20
SYSTEM_ENTRIES = 2**18


class NonNegativeLasso:
    def __init__(self, dictionary: Tensor) -> None:
        """`dictionary` has one row per concept. Work is done on its device."""
        self.dictionary = dictionary.double()
        gram = self.dictionary @ self.dictionary.T
        gram.diagonal().add_(RIDGE)
        self.padded_gram = pad(gram, (0, 1, 0, 1))
        gram.diagonal().add_(ADMM_PENALTY)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram.float()))
        self.smoother = (ADMM_PENALTY * inverse).to(_guess_dtype(dictionary.device))

    def solve(self, targets: Tensor, lambda_: float) -> Tensor:
        """Float64 coefficients, a row for each row of `targets`. Each meets the optimality conditions, or it raises."""
        b = targets.to(self.dictionary) @ self.dictionary.T - lambda_
        solution = torch.zeros_like(b)
        left = self._pivot(b, self._guess(b), solution)
        if len(left):
            solution[left] = self._descend(b[left])
        return solution

    def _guess(self, b: Tensor) -> Tensor:
        """Over-relaxed ADMM in its one-variable form: the state's positive part is w, its negative part the dual."""
        start = b.to(self.smoother) @ self.smoother / ADMM_PENALTY
        state = ADMM_RELAXATION * start
        for _ in range(ADMM_STEPS):
            step = torch.addmm(start, state.abs(), self.smoother).sub_(state.clamp(min=0))
            state.add_(step, alpha=ADMM_RELAXATION)
        return state > 0

    def _pivot(self, b: Tensor, used: Tensor, solution: Tensor) -> Tensor:
        """Swaps every wrong concept at once, which is quick but can cycle. Returns the rows that it left unsolved."""
        rows = torch.arange(len(b), device=b.device)
        unsolved = torch.ones_like(rows, dtype=torch.bool)
        for _ in range(PIVOTS):
            # No solution needs more concepts than dimensions, and a guess far beyond that seldom recovers.
            going = unsolved[rows] & (used.sum(1, dtype=torch.int32) <= 2 * self.dictionary.shape[1])
            rows, used = rows[going], used[going]
            if not len(rows):
                break
            w, correlation = self._solve_on(used, b[rows])
            done = _optimal(w, correlation)
            solution[rows[done]] = w[done]
            unsolved[rows[done]] = False
            used = (w > 0) | (correlation > TOLERANCE)
        return unsolved.nonzero()[:, 0]

    def _descend(self, b: Tensor) -> Tensor:
        """Adds or drops one concept a step and never raises the objective, so it cannot cycle."""
        solution, w = torch.zeros_like(b), torch.zeros_like(b)
        used = torch.zeros_like(b, dtype=torch.bool)
        rows = torch.arange(len(b), device=b.device)
        for _ in range(DESCENTS_PER_CONCEPT * b.shape[1]):
            goal, correlation = self._solve_on(used, b)
            room = torch.where(goal < 0, w / (w - goal), torch.inf)
            step = room.amin(1, keepdim=True).clamp(max=1)
            w = torch.lerp(w, goal, step).clamp(min=0).masked_fill(room <= step, 0)
            done = _optimal(goal, correlation)
            solution[rows[done]] = goal[done]
            used = w > 0
            arrived = (step[:, 0] == 1).nonzero()[:, 0]
            used[arrived, correlation[arrived].argmax(1)] = True
            rows, b, w, used = rows[~done], b[~done], w[~done], used[~done]
            if not len(rows):
                return solution
        raise ArithmeticError(f"SpLiCE did not reach the optimum for {len(rows)} images")

    def _solve_on(self, used: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """The w that solves Gw = b on each row's used concepts, and its correlation.

        Rows of like size are solved together, padded with a spare concept that touches no other.
        """
        spare = b.shape[1]
        correlation = pad(b, (0, 1))
        w = torch.zeros_like(correlation)
        sizes, order = used.sum(1, dtype=torch.int32).sort(descending=True)
        start = 0
        while start < len(b) and (width := int(sizes[start])):
            part = slice(start, start + max(1, SYSTEM_ENTRIES // width**2))
            rows = order[part]
            filled = torch.arange(width, device=b.device) < sizes[part, None]
            columns = torch.full(filled.shape, spare, dtype=torch.int32, device=b.device)
            columns.masked_scatter_(filled, used[rows].nonzero()[:, 1].int())
            entries = columns[:, :, None] * (spare + 1) + columns[:, None, :]
            systems = self.padded_gram.view(-1).index_select(0, entries.view(-1)).view(entries.shape)
            systems.diagonal(dim1=1, dim2=2).add_(~filled)
            # The systems are symmetric, and transposed they are already in LAPACK's memory order.
            factors = torch.linalg.cholesky(systems.mT)
            values = torch.cholesky_solve(correlation[rows[:, None], columns, None], factors)[..., 0]
            w[rows[:, None], columns] = values
            correlation[rows] -= embedding_bag(columns, self.padded_gram, per_sample_weights=values, mode="sum")
            start = part.stop
        return w[:, :spare], correlation[:, :spare]


def _guess_dtype(device: torch.device) -> torch.dtype:
    """The guess decides only how soon the answer comes, so it may be coarse where the processor makes that quick."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.bfloat16 if device.type == "cpu" and capabilities.get("avx512_bf16") else torch.float32


def _optimal(w: Tensor, correlation: Tensor) -> Tensor:
    return (w.amin(1) >= 0) & (torch.minimum(w, -correlation).abs_().amax(1) <= TOLERANCE)
