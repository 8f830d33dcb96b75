"""A limit on cost that holds however long the replies turn out."""

import asyncio


class CostLimit:
    """A request starts only once the most that it could cost is set aside."""

    def __init__(self, left: float) -> None:
        self.left = left
        self._holders = 0
        self._settled = asyncio.Event()

    async def hold(self, bound: float) -> bool:
        """Waits for requests under way, which usually cost less than their bounds."""
        while not self.take(bound):
            if not self._holders:
                return False
            self._settled.clear()
            await self._settled.wait()
        self._holders += 1
        return True

    def take(self, amount: float) -> bool:
        if amount and amount > self.left:
            return False
        self.left -= amount
        return True

    def release(self, unspent: float) -> None:
        self.left += unspent
        self._holders -= 1
        self._settled.set()
