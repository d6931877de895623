"""WebShop: find and buy the product that a request describes, in a shop of 1,000."""

from byheart.envs.webshop.tasks import WebShop

__all__ = ["WebShop"]
